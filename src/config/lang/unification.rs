//! The one type that several can all convert to.

use std::collections::HashSet;
use std::mem::discriminant;
use std::sync::Arc;

use super::{Type, Val};

/// What `any` means as the type of a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rules {
    /// An untyped null. Beside a collection it leaves the common type open, and then nothing is converted.
    Exact,
    /// A type that Terraform knows and we do not. It is taken to fit the others.
    Lenient,
}

/// The type that all of `types` convert to, if there is one. `any` gives way to the others.
pub fn unify<'a>(types: impl IntoIterator<Item = &'a Type>) -> Option<Type> {
    Rules::Lenient.common(types.into_iter().collect())
}

/// The type that Terraform would bring these values to.
pub fn unify_values<'a>(vals: impl IntoIterator<Item = &'a Val>) -> Option<Type> {
    let vals: Vec<&Val> = vals.into_iter().collect();
    Rules::of(vals.iter().copied()).of_values(vals)
}

impl Rules {
    pub(super) fn of<'a>(vals: impl IntoIterator<Item = &'a Val>) -> Self {
        let doubtful = vals.into_iter().any(|val| {
            val.find(&|part| part.untyped || part.is_unknown())
                .is_some()
        });

        if doubtful { Self::Lenient } else { Self::Exact }
    }

    pub(super) fn of_values<'a>(self, vals: impl IntoIterator<Item = &'a Val>) -> Option<Type> {
        let types: Vec<Type> = vals.into_iter().map(Val::ty).collect();
        let common = self.common(types.iter().collect());
        if common.is_none() && self == Self::Lenient {
            return Self::Exact.common(types.iter().collect());
        }

        common
    }

    fn common(self, types: Vec<&Type>) -> Option<Type> {
        let types = self.without_repeats(types);
        let typed: Vec<&Type> = types
            .iter()
            .copied()
            .filter(|ty| **ty != Type::Any)
            .collect();
        let Some(first) = typed.first().copied() else {
            return Some(Type::Any);
        };
        if types.len() == 1 {
            return Some(first.clone());
        }

        let is_of_first_kind = |ty: &&Type| discriminant(*ty) == discriminant(first);
        if !first.is_primitive() && typed.iter().all(is_of_first_kind) {
            let has_any = typed.len() < types.len();
            return if has_any {
                Some(Type::Any)
            } else {
                self.of_one_kind(&typed)
            };
        }

        let has_object = typed.iter().any(|ty| matches!(ty, Type::Object(_)));
        let has_tuple = typed.iter().any(|ty| matches!(ty, Type::Tuple(_)));
        if has_object && has_tuple {
            return None;
        }

        let is_mapping = |ty: &&Type| matches!(ty, Type::Map(_) | Type::Object(_));
        let is_sequence = |ty: &&Type| matches!(ty, Type::List(_) | Type::Tuple(_));
        let collection = if typed.iter().all(is_mapping) {
            self.of_mixed(&types, Type::map)
        } else if typed.iter().all(is_sequence) {
            self.of_mixed(&types, Type::list)
        } else {
            None
        };

        collection.or_else(|| self.by_preference(&types))
    }

    /// Each type once. Only the exact rules keep `any`.
    fn without_repeats(self, mut types: Vec<&Type>) -> Vec<&Type> {
        let mut seen = HashSet::new();
        types.dedup();
        types.retain(|ty| match ty {
            Type::Any => self == Self::Exact,
            _ => seen.insert(*ty),
        });
        types
    }

    /// The most preferred of `types` that all the others convert to.
    fn by_preference(self, types: &[&Type]) -> Option<Type> {
        let mut candidates = types.to_vec();
        candidates.sort_by_cached_key(|ty| preference(ty));
        candidates
            .into_iter()
            .find(|wanted| self.all_convert(types, wanted))
            .cloned()
    }

    /// Objects with the same attributes stay an object, and tuples of one length a tuple.
    fn of_one_kind(self, types: &[&Type]) -> Option<Type> {
        let first = *types.first()?;
        let alike = |other: &&Type| match (first, other) {
            (Type::Object(a), Type::Object(b)) => a.keys().eq(b.keys()),
            (Type::Tuple(a), Type::Tuple(b)) => a.len() == b.len(),
            _ => false,
        };

        if types.iter().all(alike) {
            let rows: Vec<Vec<&Type>> = types.iter().map(|ty| ty.parts()).collect();
            let mut columns = Vec::new();
            for index in 0..rows[0].len() {
                let column = rows.iter().map(|row| row[index]).collect();
                columns.push(self.common(column)?);
            }

            return Some(match first {
                Type::Object(members) => {
                    Type::Object(Arc::new(members.keys().cloned().zip(columns).collect()))
                }
                _ => Type::Tuple(columns.into()),
            });
        }

        let wrap = match first {
            Type::Map(_) | Type::Object(_) => Type::map,
            Type::Set(_) => Type::set,
            _ => Type::list,
        };

        self.of_parts(types, wrap)
    }

    fn of_parts(self, types: &[&Type], wrap: fn(Type) -> Type) -> Option<Type> {
        let parts = types.iter().flat_map(|ty| ty.parts()).collect();
        let common = wrap(self.common(parts)?);
        (!common.has_any() || self.all_convert(types, &common)).then_some(common)
    }

    /// The objects or tuples become one collection first, which then meets the other collections.
    fn of_mixed(self, types: &[&Type], wrap: fn(Type) -> Type) -> Option<Type> {
        let (structural, mut rest): (Vec<_>, Vec<_>) = types
            .iter()
            .partition(|ty| matches!(ty, Type::Object(_) | Type::Tuple(_)));

        let joined = self.of_parts(&structural, wrap)?;

        // Empty ones have no element type to bring, and Terraform then goes by preference.
        if structural.iter().all(|ty| ty.parts().is_empty()) {
            return None;
        }

        rest.push(&joined);
        self.common(rest).filter(|common| *common != Type::Any)
    }

    fn all_convert(self, types: &[&Type], wanted: &Type) -> bool {
        types.iter().all(|ty| self.converts(ty, wanted))
    }

    /// Whether some values of type `from` convert to `to`.
    pub(super) fn converts(self, from: &Type, to: &Type) -> bool {
        match (from, to) {
            (Type::Any, _) | (_, Type::Any) => true,
            _ if from == to => true,
            (Type::String, other) | (other, Type::String) => other.is_primitive(),
            (Type::List(from) | Type::Set(from), Type::List(to) | Type::Set(to))
            | (Type::Map(from), Type::Map(to)) => self.converts(from, to),
            (Type::Tuple(_), Type::List(element) | Type::Set(element))
            | (Type::Object(_), Type::Map(element)) => {
                let parts = from.parts();
                if **element != Type::Any {
                    return self.all_convert(&parts, element);
                }

                let open =
                    matches!(to, Type::Map(_)) || parts.iter().all(|part| **part == Type::Any);
                self.common(parts)
                    .is_some_and(|common| open || common != Type::Any)
            }
            (Type::Tuple(from), Type::Tuple(to)) => {
                from.len() == to.len()
                    && from
                        .iter()
                        .zip(to.iter())
                        .all(|(from, to)| self.converts(from, to))
            }
            (Type::Object(from), Type::Object(to)) => to
                .iter()
                .all(|(name, to)| from.get(name).is_some_and(|from| self.converts(from, to))),
            (Type::Map(from), Type::Object(to)) => to.values().all(|to| self.converts(from, to)),
            _ => false,
        }
    }
}

/// Lower is tried first: the type that loses least.
fn preference(ty: &Type) -> Vec<u8> {
    let rank = match ty {
        Type::String => 0,
        Type::Bool | Type::Number => 1,
        Type::List(_) | Type::Map(_) => 2,
        Type::Tuple(_) | Type::Object(_) => 3,
        Type::Set(_) => 4,
        Type::Any => 5,
    };

    std::iter::once(rank)
        .chain(ty.parts().into_iter().flat_map(preference))
        .collect()
}
