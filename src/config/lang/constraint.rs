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

        match (&**name, argument.map(|argument| &argument.kind)) {
            ("any", None) => Ok(Self::any()),
            ("bool", None) => Ok(Self::of(Type::Bool, Within::Nothing)),
            ("number", None) => Ok(Self::of(Type::Number, Within::Nothing)),
            ("string", None) => Ok(Self::of(Type::String, Within::Nothing)),
            ("list", _) => Self::collection(Type::list, argument, defaults),
            ("set", _) => Self::collection(Type::set, argument, defaults),
            ("map", _) => Self::collection(Type::map, argument, defaults),
            ("tuple", Some(ExprKind::Tuple(items))) => Self::tuple(items, defaults),
            ("object", Some(ExprKind::Object(pairs))) => {
                let mut members = BTreeMap::new();
                for (key, value) in pairs {
                    let name = key.as_text().ok_or_else(invalid)?;
                    members.insert(name.clone(), Self::member(value, defaults)?);
                }

                Ok(Self::object(members))
            }
            _ => Err(invalid()),
        }
    }

    fn collection(
        wrap: fn(Type) -> Type,
        element: Option<&Expr>,
        defaults: Defaults,
    ) -> Evaluated<Self> {
        let element = match element {
            Some(element) => Self::read(element, defaults)?,
            None => Self::any(),
        };

        let ty = wrap(element.ty.clone());
        Ok(Self::of(ty, Within::Every(Box::new(element))))
    }

    fn tuple(items: &[Expr], defaults: Defaults) -> Evaluated<Self> {
        let elements = items
            .iter()
            .map(|item| Self::read(item, defaults))
            .collect::<Evaluated<Vec<_>>>()?;

        let types = elements.iter().map(|element| element.ty.clone()).collect();
        Ok(Self::of(Type::Tuple(types), Within::Elements(elements)))
    }

    fn object(members: BTreeMap<Str, Self>) -> Self {
        let types = members
            .iter()
            .map(|(name, member)| (name.clone(), member.ty.clone()))
            .collect();
        Self::of(Type::Object(Arc::new(types)), Within::Members(members))
    }

    fn member(expr: &Expr, defaults: Defaults) -> Evaluated<Self> {
        match &expr.kind {
            ExprKind::Call { name, args, .. }
                if &**name == "optional" && matches!(args.len(), 1 | 2) =>
            {
                let member = Self::read(&args[0], defaults)?;
                let default = args.get(1).map_or(Ok(Val::null()), defaults)?;
                let fallback = member.apply(&default)?;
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
                let filled = entries
                    .iter()
                    .map(|(key, entry)| (key.clone(), element.filled(entry)));
                Val::object(filled).kind
            }
            (Within::Elements(elements), Some(items), _) if elements.len() == items.len() => {
                let pairs = elements.iter().zip(items);
                Kind::Tuple(pairs.map(|(element, item)| element.filled(item)).collect())
            }
            (Within::Members(members), _, Some(entries)) => {
                let filled = members.iter().filter_map(|(name, member)| {
                    let value = member.filled_attribute(entries.get(name))?;
                    Some((name.clone(), value))
                });
                Val::object(filled).kind
            }
            _ => return val.clone(),
        };

        val.with_kind(kind)
    }

    /// `None` for a required attribute that is not given.
    fn filled_attribute(&self, given: Option<&Val>) -> Option<Val> {
        match given {
            Some(given) if !given.is_null() || self.fallback.is_none() => Some(self.filled(given)),
            _ => self.fallback.clone(),
        }
    }
}
