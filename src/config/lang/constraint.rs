//! A variable's `type`, with its optional attributes and their defaults.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{EvalError, Evaluated, Kind, Type, Val, convert};
use crate::config::syntax::{Expr, ExprKind};
use crate::model::Str;

pub struct Constraint {
    pub ty: Type,
    within: Within,
    /// For an optional attribute, what stands in for it: its default, or null.
    fallback: Option<Val>,
}

enum Within {
    Nothing,
    Every(Box<Constraint>),
    Elements(Vec<Constraint>),
    Members(BTreeMap<Str, Constraint>),
}

type Defaults<'a> = &'a dyn Fn(&Expr) -> Evaluated<Val>;

impl Constraint {
    pub fn any() -> Self {
        Self::of(Type::Any, Within::Nothing)
    }

    fn of(ty: Type, within: Within) -> Self {
        Self {
            ty,
            within,
            fallback: None,
        }
    }

    /// `defaults` evaluates the second argument of `optional`.
    pub fn read(expr: &Expr, defaults: Defaults) -> Evaluated<Self> {
        let invalid = || EvalError::from("this is not a type").at(&expr.span);
        let (name, argument) = match &expr.kind {
            ExprKind::Reference(name, steps) if steps.is_empty() => (name, None),
            ExprKind::Call { name, args, .. } if args.len() == 1 => (name, args.first()),
            ExprKind::Traversal(inner, steps) if steps.is_empty() => {
                return Self::read(inner, defaults);
            }
            _ => return Err(invalid()),
        };

        let collection = |wrap: fn(Type) -> Type| {
            let element =
                argument.map_or(Ok(Self::any()), |element| Self::read(element, defaults))?;
            Ok(Self::of(
                wrap(element.ty.clone()),
                Within::Every(Box::new(element)),
            ))
        };

        match (&**name, argument.map(|argument| &argument.kind)) {
            ("any", None) => Ok(Self::any()),
            ("bool", None) => Ok(Self::of(Type::Bool, Within::Nothing)),
            ("number", None) => Ok(Self::of(Type::Number, Within::Nothing)),
            ("string", None) => Ok(Self::of(Type::String, Within::Nothing)),
            ("list", _) => collection(Type::list),
            ("set", _) => collection(Type::set),
            ("map", _) => collection(Type::map),
            ("tuple", Some(ExprKind::Tuple(items))) => {
                let items = items
                    .iter()
                    .map(|item| Self::read(item, defaults))
                    .collect::<Evaluated<Vec<_>>>()?;

                Ok(Self::of(
                    Type::Tuple(items.iter().map(|item| item.ty.clone()).collect()),
                    Within::Elements(items),
                ))
            }
            ("object", Some(ExprKind::Object(pairs))) => {
                let member = |(key, value): &(Expr, Expr)| match &key.kind {
                    ExprKind::String(name) => Ok((name.clone(), Self::member(value, defaults)?)),
                    _ => Err(invalid()),
                };

                let members = pairs
                    .iter()
                    .map(member)
                    .collect::<Evaluated<BTreeMap<_, _>>>()?;

                let types = members
                    .iter()
                    .map(|(name, member)| (name.clone(), member.ty.clone()))
                    .collect();

                Ok(Self::of(
                    Type::Object(Arc::new(types)),
                    Within::Members(members),
                ))
            }
            _ => Err(invalid()),
        }
    }

    fn member(expr: &Expr, defaults: Defaults) -> Evaluated<Self> {
        match &expr.kind {
            ExprKind::Call { name, args, .. }
                if &**name == "optional" && matches!(args.len(), 1 | 2) =>
            {
                let member = Self::read(&args[0], defaults)?;
                let fallback = member.apply(&args.get(1).map_or(Ok(Val::null()), defaults)?)?;
                Ok(Self {
                    fallback: Some(fallback),
                    ..member
                })
            }
            _ => Self::read(expr, defaults),
        }
    }

    pub fn apply(&self, val: &Val) -> Evaluated<Val> {
        convert(&self.filled(val), &self.ty)
    }

    /// Adds the optional attributes that are missing or null. The result is loosely typed until it is converted.
    fn filled(&self, val: &Val) -> Val {
        let kind = match (&self.within, val.items(), val.entries()) {
            _ if val.is_null() && !matches!(self.within, Within::Nothing) => Kind::Null(Type::Any),
            (Within::Every(element), _, _) if matches!(element.within, Within::Nothing) => {
                return val.clone();
            }
            (Within::Every(element), Some(items), _) => {
                Kind::Tuple(items.iter().map(|v| element.filled(v)).collect())
            }
            (Within::Every(element), _, Some(entries)) => {
                Val::object(
                    entries
                        .iter()
                        .map(|(key, entry)| (key.clone(), element.filled(entry))),
                )
                .kind
            }
            (Within::Elements(elements), Some(items), _) if elements.len() == items.len() => {
                Kind::Tuple(
                    elements
                        .iter()
                        .zip(items)
                        .map(|(element, item)| element.filled(item))
                        .collect(),
                )
            }
            (Within::Members(members), _, Some(entries)) => {
                let member = |(name, member): (&Str, &Self)| {
                    let given = entries
                        .get(name)
                        .filter(|entry| !entry.is_null() || member.fallback.is_none());

                    Some((
                        name.clone(),
                        given
                            .map(|entry| member.filled(entry))
                            .or_else(|| member.fallback.clone())?,
                    ))
                };

                Val::object(members.iter().filter_map(member)).kind
            }
            _ => return val.clone(),
        };

        val.with_kind(kind)
    }
}
