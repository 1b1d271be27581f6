//! Terraform's automatic conversions.

use std::collections::BTreeMap;

use super::unification::Rules;
use super::{EvalError, Evaluated, Kind, Type, Val};
use crate::model::{Entries, Number, Str};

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
        (_, Type::List(element)) if val.items().is_some() => {
            let (element, items) = elements(val, element, false)?;
            match val.unsettled_set() {
                Some(unknown) => unknown,
                None => Val::list(element, items),
            }
        }
        (_, Type::Set(element)) if val.items().is_some() => {
            let (element, items) = elements(val, element, true)?;
            Val::set(element, items)
        }
        (_, Type::Map(element)) => {
            let entries = val.entries().ok_or_else(mismatch)?;
            let (element, values) = elements(val, element, false)?;
            Val::map(element, entries.keys().cloned().zip(values))
        }
        (Kind::Tuple(items), Type::Tuple(types)) if items.len() == types.len() => {
            to_tuple(items, types)?
        }
        (Kind::Object(entries) | Kind::Map(_, entries), Type::Object(attributes)) => {
            to_object(entries, attributes)?
        }
        _ => return Err(mismatch()),
    };

    let untyped = val.untyped && matches!(converted.kind, Kind::Tuple(_) | Kind::Object(_));
    Ok(Val {
        origin: val.origin.clone(),
        sensitive: converted.sensitive || val.sensitive,
        untyped,
        ..converted
    })
}

fn to_tuple(items: &[Val], types: &[Type]) -> Evaluated<Val> {
    let converted = items.iter().zip(types).map(|(item, ty)| convert(item, ty));
    Ok(Val::tuple(converted.collect::<Evaluated<Vec<_>>>()?))
}

fn to_object(entries: &Entries<Val>, attributes: &BTreeMap<Str, Type>) -> Evaluated<Val> {
    let mut converted = Vec::new();
    for (name, ty) in attributes {
        let entry = entries
            .get(name)
            .ok_or_else(|| format!("the attribute \"{name}\" is required"))?;
        converted.push((name.clone(), convert(entry, ty)?));
    }

    Ok(Val::object(converted))
}

pub fn convert_all<'a>(
    vals: impl IntoIterator<Item = &'a Val>,
    wanted: &Type,
) -> Evaluated<Vec<Val>> {
    vals.into_iter().map(|val| convert(val, wanted)).collect()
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

    let mut items = convert_all(val.children(), wanted)?;
    if !wanted.has_any() {
        return Ok((wanted.clone(), items));
    }

    if items.is_empty() {
        let element = match &val.kind {
            Kind::List(has, _) | Kind::Set(has, _) | Kind::Map(has, _) if *wanted == Type::Any => {
                has
            }
            _ => wanted,
        };
        return Ok((element.clone(), items));
    }

    let rules = Rules::of([val]);
    let is_open = *wanted == Type::Any || rules == Rules::Lenient;
    let rounds = usize::from(is_open) + usize::from(!for_set);
    let mut common = wanted.clone();
    for _ in 0..rounds {
        if common.has_any() {
            common = rules.of_values(&items).ok_or(MIXED)?;
            items = convert_all(&items, &common)?;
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
    types.dedup();

    let among_nulls =
        matches!(val.kind, Kind::Tuple(_)) && *wanted == Type::Any && common == Type::Any;
    let most_types = if among_nulls { 0 } else { 1 };
    if types.len() > most_types {
        return Err(MIXED.into());
    }

    let common = types.pop().unwrap_or(Type::Any);
    let items = convert_all(&items, &common)?;
    Ok((common, items))
}
