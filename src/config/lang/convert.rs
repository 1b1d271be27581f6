//! Terraform's automatic conversions.

use super::unification::Rules;
use super::{EvalError, Evaluated, Kind, Type, Val};
use crate::model::{Number, Str};

/// `val` as the type `wanted`, in which `any` stands for whatever fits. Marks and origins are kept.
pub fn convert(val: &Val, wanted: &Type) -> Evaluated<Val> {
    let mismatch = || {
        EvalError::from(format!(
            "this {} cannot be converted to {wanted}",
            val.noun()
        ))
    };

    let converted = match (&val.kind, wanted) {
        (_, Type::Any)
        | (Kind::Unknown(_), _)
        | (Kind::Bool(_), Type::Bool)
        | (Kind::Number(_), Type::Number)
        | (Kind::String(_), Type::String) => return Ok(val.clone()),
        (Kind::List(has, _), Type::List(element))
        | (Kind::Set(has, _), Type::Set(element))
        | (Kind::Map(has, _), Type::Map(element))
            if has == &**element || **element == Type::Any =>
        {
            return Ok(val.clone());
        }
        (Kind::Null(has), _) if Rules::Lenient.converts(has, wanted) => {
            Kind::Null(wanted.settled_by(has)).into()
        }
        (Kind::List(has, _) | Kind::Set(has, _), Type::List(element) | Type::Set(element))
        | (Kind::Map(has, _), Type::Map(element))
            if !Rules::Lenient.converts(has, element) =>
        {
            return Err(mismatch());
        }
        (Kind::Bool(flag), Type::String) => Val::string(flag.to_string()),
        (Kind::Number(number), Type::String) => Val::string(number.to_string()),
        (Kind::String(text), Type::Number) => parse_number(text)?.into(),
        (Kind::String(text), Type::Bool) => match &**text {
            "true" | "1" => true.into(),
            "false" | "0" => false.into(),
            _ => return Err("the string is neither \"true\" nor \"false\"".into()),
        },
        (_, Type::List(element)) => {
            let (element, items) = elements(
                val.items().map(|_| val).ok_or_else(mismatch)?,
                element,
                false,
            )?;

            match val.unsettled_set() {
                Some(unknown) => unknown,
                None => Val::list(element, items),
            }
        }
        (_, Type::Set(element)) => {
            let (element, items) = elements(
                val.items().map(|_| val).ok_or_else(mismatch)?,
                element,
                true,
            )?;

            Val::set(element, items)
        }
        (_, Type::Map(element)) => {
            let entries = val.entries().ok_or_else(mismatch)?;
            let (element, values) = elements(val, element, false)?;
            Val::map(element, entries.keys().cloned().zip(values))
        }
        (Kind::Tuple(items), Type::Tuple(types)) if items.len() == types.len() => Val::tuple(
            items
                .iter()
                .zip(types.iter())
                .map(|(item, ty)| convert(item, ty))
                .collect::<Evaluated<Vec<_>>>()?,
        ),
        (Kind::Object(entries) | Kind::Map(_, entries), Type::Object(members)) => {
            let member = |(name, ty): (&Str, &Type)| {
                let entry = entries
                    .get(name)
                    .ok_or_else(|| format!("the attribute \"{name}\" is required"))?;

                Ok((name.clone(), convert(entry, ty)?))
            };

            Val::object(members.iter().map(member).collect::<Evaluated<Vec<_>>>()?)
        }
        _ => return Err(mismatch()),
    };

    let untyped = val.untyped && matches!(converted.kind, Kind::Tuple(_) | Kind::Object(_));
    Ok(Val {
        origin: val.origin.clone(),
        untyped,
        ..converted
    }
    .marked(val.sensitive))
}

pub fn parse_number(text: &str) -> Evaluated<Number> {
    Number::parse(text).ok_or_else(|| {
        // Terraform also reads infinity, and binary exponents such as `1p4`.
        let infinite = matches!(text.strip_prefix(['+', '-']).unwrap_or(text), "inf" | "Inf");
        if infinite || Number::is_decimal(&text.replace(['p', 'P'], "e")) {
            EvalError::refusal("the number is out of tfsettle's range")
        } else {
            "the string is not a number".into()
        }
    })
}

/// A collection's elements, and their common type once each `any` is settled. Terraform tries less hard for a set.
fn elements(val: &Val, wanted: &Type, for_set: bool) -> Evaluated<(Type, Vec<Val>)> {
    const MIXED: &str = "all elements must have the same type";
    let all = |items: &[Val], ty: &Type| {
        items
            .iter()
            .map(|item| convert(item, ty))
            .collect::<Evaluated<Vec<_>>>()
    };

    let mut items = val
        .children()
        .map(|item| convert(item, wanted))
        .collect::<Evaluated<Vec<_>>>()?;

    match &val.kind {
        _ if !wanted.has_any() => return Ok((wanted.clone(), items)),
        Kind::List(has, _) | Kind::Set(has, _) | Kind::Map(has, _)
            if items.is_empty() && *wanted == Type::Any =>
        {
            return Ok((has.clone(), items));
        }
        _ if items.is_empty() => return Ok((wanted.clone(), items)),
        _ => {}
    }

    let rules = Rules::of([val]);
    let mut common = wanted.clone();
    let rounds =
        usize::from(*wanted == Type::Any || rules == Rules::Lenient) + usize::from(!for_set);
    for _ in 0..rounds {
        if common.has_any() {
            common = rules.of_values(&items).ok_or(MIXED)?;
            items = all(&items, &common)?;
        }
    }

    if rules == Rules::Lenient || !common.has_any() {
        return Ok((common, items));
    }

    let mut types: Vec<Type> = items
        .iter()
        .map(Val::ty)
        .filter(|ty| *ty != Type::Any)
        .collect();

    let among_nulls =
        matches!(val.kind, Kind::Tuple(_)) && *wanted == Type::Any && common == Type::Any;
    types.dedup();
    if types.len() > usize::from(!among_nulls) {
        return Err(MIXED.into());
    }

    let common = types.pop().unwrap_or(Type::Any);
    Ok((common.clone(), all(&items, &common)?))
}
