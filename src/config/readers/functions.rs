//! What Terraform's functions do with a change in one of their arguments.

use super::place::{Part, Passage, Place, constant_key, select, under};
use crate::config::syntax::Expr;

/// A change at `place` in the argument at `position`. A function that is not listed uses it.
pub fn passage(
    name: &str,
    args: &[Expr],
    position: usize,
    place: Place,
    keeps_presence: bool,
) -> Passage {
    let is_whole = place.is_empty();
    let is_member = place.first() == Some(&Part::Member);
    let any_element = if is_member {
        Part::Member
    } else {
        Part::AnyIndex
    };

    match (name, position) {
        ("sensitive" | "nonsensitive" | "tolist" | "tomap" | "tostring" | "merge" | "try", _)
        | ("jsonencode" | "jsondecode" | "yamlencode" | "yamldecode", _)
        | ("lookup", 2) => Passage::Kept(place),

        ("coalesce" | "coalescelist", _) if keeps_presence || !is_whole => Passage::Kept(place),

        ("toset" | "setunion" | "distinct" | "sort", _) => moved(place, Part::Member),
        ("concat" | "reverse" | "values", _) => moved(place, any_element),
        ("compact", _) if keeps_presence => moved(place, any_element),
        ("slice", 0) if !is_whole && !is_member => moved(place, any_element),
        ("zipmap", 1) if !is_whole && !is_member => moved(place, Part::AnyKey),
        ("flatten", _) => flattened(place),

        ("lookup", 0) => select(&place, args.get(1).and_then(constant_key)),
        ("element" | "one", 0) => select(&place, None),

        ("length" | "keys" | "can", _) if !is_whole && !is_member => Passage::Dropped,

        _ => Passage::Used,
    }
}

/// The changed element is found under `part` afterwards.
fn moved(mut place: Place, part: Part) -> Passage {
    if let Some(first) = place.first_mut() {
        *first = part;
    }

    Passage::Kept(place)
}

fn flattened(place: Place) -> Passage {
    let depth = place.iter().take_while(|part| part.is_element()).count();
    let (lists, within) = place.split_at(depth);

    // What changes as a whole may be a list, whose elements then shift the others.
    let element = if within.is_empty() || lists.contains(&Part::Member) {
        Part::Member
    } else {
        Part::AnyIndex
    };

    Passage::Kept(under([element], within))
}

/// Whether the result is the content of a file, and not a digest or an encoding of it.
pub fn returns_file(name: &str) -> bool {
    matches!(name, "file" | "templatefile")
}
