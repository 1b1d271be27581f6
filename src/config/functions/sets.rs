//! Sets.

use super::signature::Param::{Any, Set};
use super::signature::{Call, Function, function};
use crate::config::lang::{Evaluated, Kind, MAX_ELEMENTS, Type, Val, convert, limit, unify_values};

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
        .map(|set| set.children().map(|item| convert(item, &element)).collect());

    let sets = sets.collect::<Evaluated<_>>()?;
    Ok((element, sets))
}

/// The elements of the first set that are in all the others, or in none of them.
fn filter_first(call: &Call, shared: bool) -> Evaluated<Val> {
    let (element, mut sets) = unified(call)?;
    let mut kept = sets.remove(0);
    for mut other in sets {
        other.sort_by(Val::set_order);
        kept.retain(|item| {
            other
                .binary_search_by(|candidate| candidate.set_order(item))
                .is_ok()
                == shared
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

        factors.push(
            arg.children()
                .map(|item| convert(item, &element))
                .collect::<Evaluated<Vec<_>>>()?,
        );

        types.push(element);
    }

    let total = factors
        .iter()
        .fold(1, |total: usize, factor| total.saturating_mul(factor.len()));

    limit(
        total.saturating_mul(factors.len()),
        MAX_ELEMENTS,
        "elements",
    )?;

    let rows = (0..total).map(|row| {
        let mut stride = total;
        Val::tuple(factors.iter().map(|factor| {
            stride /= factor.len();
            factor[row / stride % factor.len()].clone()
        }))
    });

    let row_type = Type::Tuple(types.into());
    Ok(
        if call
            .args
            .iter()
            .any(|arg| matches!(arg.kind, Kind::Set(..)))
        {
            Val::set(row_type, rows)
        } else if call.args.iter().any(|arg| arg.untyped) {
            Val {
                untyped: true,
                ..Val::tuple(rows)
            }
        } else {
            Val::list(row_type, rows)
        },
    )
}
