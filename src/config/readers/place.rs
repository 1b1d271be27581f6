//! Where within a value a change lies, as far as the syntax tells.

use std::ops::Range;

use crate::config::syntax::{Expr, ExprKind, Traverse};
use crate::model::{Step, Str};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    Key(Str),
    AnyKey,
    Index(usize),
    AnyIndex,
    /// An element of a set or of a sorted list. Its value decides its key and its position.
    Member,
}

/// From the outside in. It is empty where the value changes as a whole.
pub type Place = Vec<Part>;

/// What becomes of a change in one step of a computation.
pub enum Passage {
    /// The result holds the changed value as it is, at this place.
    Kept(Place),
    /// The result does not depend on it.
    Dropped,
    /// The result depends on it in some other way.
    Used,
}

impl Part {
    pub fn key(name: &str) -> Self {
        Self::Key(name.into())
    }

    /// Instances differ in the order of their elements, so an index stands for any.
    pub fn in_any_element(step: &Step) -> Self {
        step.name().cloned().map_or(Self::AnyIndex, Self::Key)
    }

    pub fn is_element(&self) -> bool {
        matches!(self, Self::Index(_) | Self::AnyIndex | Self::Member)
    }

    /// The constant that selects it. Terraform converts between `0` and `"0"`, so both are text.
    pub fn selector(&self) -> Option<Str> {
        match self {
            Self::Key(name) => Some(name.clone()),
            Self::Index(index) => Some(index.to_string().into()),
            Self::AnyKey | Self::AnyIndex | Self::Member => None,
        }
    }
}

pub fn under(outer: impl IntoIterator<Item = Part>, inner: &[Part]) -> Place {
    outer.into_iter().chain(inner.iter().cloned()).collect()
}

pub fn constant_key(key: &Expr) -> Option<Str> {
    match &key.kind {
        ExprKind::String(text) => Some(text.clone()),
        ExprKind::Number(number) => Some(number.as_i64()?.to_string().into()),
        _ => None,
    }
}

pub fn constant_selector(step: &Traverse) -> Option<Str> {
    match step {
        Traverse::Attr(name) => Some(name.clone()),
        Traverse::Index(key) => constant_key(key),
        Traverse::Splat(_) => None,
    }
}

/// Takes one member or element. A `selector` that is not constant may take any.
pub fn select(place: &[Part], selector: Option<Str>) -> Passage {
    match place.split_first() {
        None | Some((Part::Member, _)) => Passage::Used,
        Some((first, rest)) => match first.selector().zip(selector) {
            Some((changed, selected)) if changed != selected => Passage::Dropped,
            _ => Passage::Kept(rest.to_vec()),
        },
    }
}

pub fn traverse(place: &[Part], steps: &[Traverse]) -> Passage {
    let mut place = place.to_vec();

    for step in steps {
        let passage = match step {
            Traverse::Splat(each) => splat(&place, each),
            _ => select(&place, constant_selector(step)),
        };

        match passage {
            Passage::Kept(inner) => place = inner,
            other => return other,
        }
    }

    Passage::Kept(place)
}

/// A splat makes a list of one from what is no list.
fn splat(place: &[Part], each: &[Traverse]) -> Passage {
    let (element, within) = match place.split_first() {
        None => return Passage::Used,
        Some((first, rest)) if first.is_element() => (first.clone(), rest),
        Some(_) => (Part::Index(0), place),
    };

    match traverse(within, each) {
        Passage::Kept(inner) => Passage::Kept(under([element], &inner)),
        other => other,
    }
}

/// An insertion at either end of an expression lies outside it.
pub fn encloses(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    if inner.is_empty() {
        outer.start < inner.start && inner.end < outer.end
    } else {
        outer.start <= inner.start && inner.end <= outer.end
    }
}

/// The place of the innermost value around `range` in a JSON document.
pub fn within(document: &Expr, range: &Range<usize>) -> Place {
    let is_before = |expr: &Expr| expr.span.range.end <= range.start;
    let mut place = Place::new();
    let mut outer = document;

    loop {
        let entry = match &outer.kind {
            ExprKind::Tuple(items) => {
                let position = items.partition_point(is_before);
                items
                    .get(position)
                    .map(|item| (Part::Index(position), item))
            }
            ExprKind::Object(members) => members
                .get(members.partition_point(|(_, value)| is_before(value)))
                .map(|(key, value)| (constant_key(key).map_or(Part::AnyKey, Part::Key), value)),
            _ => None,
        };

        let Some((part, inner)) = entry.filter(|(_, inner)| encloses(&inner.span.range, range))
        else {
            return place;
        };

        place.push(part);
        outer = inner;
    }
}

/// The defaults of `optional()` within a type, each with the place that it can fill.
pub fn optional_defaults(ty: &Expr) -> Vec<(Place, &Expr)> {
    let ExprKind::Call { name, args, .. } = &ty.kind else {
        return Vec::new();
    };

    let Some(inner) = args.first() else {
        return Vec::new();
    };

    let below = |part: Part, ty| {
        let defaults = optional_defaults(ty).into_iter();
        defaults.map(move |(place, default)| (under([part.clone()], &place), default))
    };

    match (&**name, &inner.kind) {
        ("optional", _) => {
            // Where there is no default yet, the type stands for the one that an edit would add.
            let own = (Place::new(), args.get(1).unwrap_or(inner));
            [own].into_iter().chain(optional_defaults(inner)).collect()
        }
        ("object", ExprKind::Object(members)) => members
            .iter()
            .flat_map(|(key, ty)| below(constant_key(key).map_or(Part::AnyKey, Part::Key), ty))
            .collect(),
        ("tuple", ExprKind::Tuple(items)) => (0..)
            .zip(items)
            .flat_map(|(index, ty)| below(Part::Index(index), ty))
            .collect(),
        ("map", _) => below(Part::AnyKey, inner).collect(),
        _ => below(Part::AnyIndex, inner).collect(),
    }
}
