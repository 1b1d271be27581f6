//! Sets.

use super::signature::Param::{Any, Set};
use super::signature::{Call, Function, function};
use crate::config::lang::{
    Evaluated, Kind, MAX_ELEMENTS, Type, Val, convert_all, limit, unify_values,
};

pub const FUNCTIONS: &[Function] = &[
    function("setintersection", &[Set], |call| filter_first(call, true)).variadic(Set),
    function("setproduct", &[Any, Any], setproduct)
        .variadic(Any)
        .shallow(),
    function("setsubtract", &[Set, Set], |call| filter_first(call, false)),
    function("setunion", &[Set], setunion)
        .variadic(Set)
        .sees_unknowns(),
];

/// The element type that the sets share, and the elements of each as that type.
fn unified(call: &Call) -> Evaluated<(Type, Vec<Vec<Val>>)> {
    let typed = call
        .args
        .iter()
        .filter(|arg| !matches!(&arg.kind, Kind::Set(Type::Any, items) if items.is_empty()));

    let element = match unify_values(typed).ok_or("the sets must have elements of the same type")? {
        Type::Set(element) => (*element).clone(),
        _ => Type::Any,
    };

    let sets = call
        .args
        .iter()
        .map(|set| convert_all(set.children(), &element))
        .collect::<Evaluated<_>>()?;
    Ok((element, sets))
}

/// The elements of the first set that are in all the others, or in none of them.
fn filter_first(call: &Call, shared: bool) -> Evaluated<Val> {
    let (element, mut sets) = unified(call)?;
    let mut kept = sets.remove(0);
    for mut other in sets {
        other.sort_by(Val::set_order);
        kept.retain(|item| {
            let position = other.binary_search_by(|candidate| candidate.set_order(item));
            position.is_ok() == shared
        });
    }

    Ok(Val::set(element, kept))
}

fn setunion(call: &Call) -> Evaluated<Val> {
    let (element, sets) = unified(call)?;
    Ok(Val::set(element, sets.into_iter().flatten()))
}

fn setproduct(call: &Call) -> Evaluated<Val> {
    let mut types = Vec::new();
    let mut factors = Vec::new();
    for (index, arg) in call.args.iter().enumerate() {
        if let Some(unknown) = arg.unsettled_set() {
            return Ok(unknown.marked(call.args.iter().any(Val::holds_sensitive)));
        }

        let element = match &arg.kind {
            Kind::List(element, _) | Kind::Set(element, _) => element.clone(),
            _ => unify_values(call.items(index)?).ok_or("all elements must have the same type")?,
        };

        factors.push(convert_all(arg.children(), &element)?);
        types.push(element);
    }

    let rows = combinations(&factors)?;
    let row_type = Type::Tuple(types.into());
    let is_set = |arg: &Val| matches!(arg.kind, Kind::Set(..));
    if call.args.iter().any(is_set) {
        Ok(Val::set(row_type, rows))
    } else if call.args.iter().any(|arg| arg.untyped) {
        Ok(Val {
            untyped: true,
            ..Val::tuple(rows)
        })
    } else {
        Ok(Val::list(row_type, rows))
    }
}

/// Every tuple of one element from each factor. The last factor changes fastest.
fn combinations(factors: &[Vec<Val>]) -> Evaluated<Vec<Val>> {
    let total = factors.iter().map(Vec::len).fold(1, usize::saturating_mul);
    let elements = total.saturating_mul(factors.len());
    limit(elements, MAX_ELEMENTS, "elements")?;

    let mut rows = Vec::with_capacity(total);
    for index in 0..total {
        let mut row = Vec::with_capacity(factors.len());
        let mut stride = total;
        for factor in factors {
            stride /= factor.len();
            row.push(factor[index / stride % factor.len()].clone());
        }
        rows.push(Val::tuple(row));
    }

    Ok(rows)
}
