//! The names that an expression uses without binding them.

use super::{Expr, ExprKind, Part, Span, Traverse};
use crate::model::Str;

type Test<'a> = &'a dyn Fn(&str) -> bool;

impl Expr {
    /// The first reference that passes `test` and is to no loop variable, whether or not it would be evaluated.
    pub fn free_name(&self, test: Test) -> Option<&Span> {
        match &self.kind {
            ExprKind::Null | ExprKind::Bool(_) | ExprKind::Number(_) | ExprKind::String(_) => None,
            ExprKind::Template(parts) => in_parts(parts, test),
            ExprKind::Tuple(items) | ExprKind::Call { args: items, .. } => in_all(items, test),
            ExprKind::Object(pairs) => {
                in_all(pairs.iter().flat_map(|(key, value)| [key, value]), test)
            }
            ExprKind::Reference(root, _) if test(root) => Some(&self.span),
            ExprKind::Reference(_, steps) => in_steps(steps, test),
            ExprKind::Traversal(base, steps) => {
                base.free_name(test).or_else(|| in_steps(steps, test))
            }
            ExprKind::Unary(_, operand) => operand.free_name(test),
            ExprKind::Binary(_, operands) => in_all(operands.iter(), test),
            ExprKind::Conditional(parts) => in_all(parts.iter(), test),
            ExprKind::For(each) => each.collection.free_name(test).or_else(|| {
                let body = each.key.iter().chain([&each.value]).chain(&each.condition);
                in_all(body, &|name| {
                    !binds(&each.key_name, &each.value_name, name) && test(name)
                })
            }),
        }
    }
}

fn binds(key_name: &Option<Str>, value_name: &str, name: &str) -> bool {
    key_name.as_deref() == Some(name) || value_name == name
}

fn in_all<'e>(exprs: impl IntoIterator<Item = &'e Expr>, test: Test) -> Option<&'e Span> {
    exprs.into_iter().find_map(|expr| expr.free_name(test))
}

fn in_steps<'e>(steps: &'e [Traverse], test: Test) -> Option<&'e Span> {
    steps.iter().find_map(|step| match step {
        Traverse::Attr(_) => None,
        Traverse::Index(key) => key.free_name(test),
        Traverse::Splat(each) => in_steps(each, test),
    })
}

fn in_parts<'e>(parts: &'e [Part], test: Test) -> Option<&'e Span> {
    parts.iter().find_map(|part| match part {
        Part::Text(_) => None,
        Part::Interpolation(expr) => expr.free_name(test),
        Part::If {
            condition,
            then,
            otherwise,
        } => condition
            .free_name(test)
            .or_else(|| in_parts(then, test))
            .or_else(|| in_parts(otherwise, test)),
        Part::For {
            key_name,
            value_name,
            collection,
            body,
        } => collection.free_name(test).or_else(|| {
            in_parts(body, &|name| {
                !binds(key_name, value_name, name) && test(name)
            })
        }),
    })
}
