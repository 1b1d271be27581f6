//! Attribute access, indexing and splats.

use super::{Env, Eval, Evaluated, Kind, Type, Val, convert};
use crate::config::syntax::{Span, Traverse};
use crate::model::text;

impl Eval<'_> {
    pub(super) fn traverse(
        &self,
        mut val: Val,
        steps: &[Traverse],
        span: &Span,
        env: &Env,
    ) -> Evaluated<Val> {
        for step in steps {
            let next = match step {
                Traverse::Attr(name)
                    if let Some(member) =
                        val.known_members.as_ref().and_then(|known| known.get(name)) =>
                {
                    member.clone()
                }
                _ if val.is_unknown() => {
                    return Ok(Val {
                        known_members: None,
                        ..val
                    });
                }
                Traverse::Attr(name) => attribute(&val, name)?,
                Traverse::Index(key) => index(&val, &self.eval(key, env)?)?,
                Traverse::Splat(each) => {
                    let all = self.splat(&val, each, span, env)?;
                    self.gathered(all, span)
                }
            };

            val = next.marked(val.sensitive);
        }

        Ok(val)
    }

    fn splat(&self, val: &Val, each: &[Traverse], span: &Span, env: &Env) -> Evaluated<Val> {
        if let Some(unknown) = val.unsettled_set() {
            return Ok(unknown);
        }

        let items = match (&val.kind, val.items()) {
            (Kind::Null(Type::List(_) | Type::Set(_) | Type::Tuple(_)), _) => {
                return Err("a splat cannot be applied to a null list".into());
            }
            (Kind::Null(_), _) => &[],
            (_, Some(items)) => items,
            (_, None) => std::slice::from_ref(val),
        };

        let results = items
            .iter()
            .map(|item| self.traverse(item.clone(), each, span, env))
            .collect::<Evaluated<Vec<_>>>()?;
        let results = Val {
            untyped: val.untyped,
            ..Val::tuple(results)
        };

        match &val.kind {
            Kind::List(element, _) | Kind::Set(element, _) if items.is_empty() => {
                let result_type = each.iter().fold(element, step_type);
                Ok(Val::list(result_type.clone(), []))
            }
            Kind::List(..) | Kind::Set(..) => convert(&results, &Type::list(Type::Any)),
            _ => Ok(results),
        }
    }
}

fn step_type<'t>(ty: &'t Type, step: &Traverse) -> &'t Type {
    match (ty, step) {
        (Type::Object(members), Traverse::Attr(name)) => members.get(name).unwrap_or(&Type::Any),
        (Type::Map(element), Traverse::Attr(_))
        | (Type::List(element) | Type::Map(element), Traverse::Index(_)) => element,
        _ => &Type::Any,
    }
}

fn attribute(val: &Val, name: &str) -> Evaluated<Val> {
    let found = val.entries().and_then(|entries| entries.get(name));
    found
        .cloned()
        .ok_or_else(|| format!("this {} has no attribute {}", val.noun(), text::quote(name)).into())
}

fn index(val: &Val, key: &Val) -> Evaluated<Val> {
    let found = match &val.kind {
        Kind::List(..) | Kind::Tuple(_) | Kind::Map(..) | Kind::Object(_) if key.is_unknown() => {
            return Ok(key.clone().marked(val.may_hold_sensitive()));
        }
        Kind::List(_, items) | Kind::Tuple(items) => {
            let position = key.to_number()?.as_i64();
            position.and_then(|position| items.get(usize::try_from(position).ok()?))
        }
        Kind::Map(_, entries) | Kind::Object(entries) => entries.get(&key.to_text()?),
        _ => return Err(format!("a {} cannot be indexed", val.noun()).into()),
    };

    let element = found.ok_or("the collection has no element with this key")?;
    Ok(element.clone().marked(key.sensitive))
}
