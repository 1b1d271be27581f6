//! `condition ? a : b`.

use super::unification::Rules;
use super::{Env, Eval, Evaluated, Hop, Kind, Type, Val, convert};
use crate::config::syntax::{Expr, ExprKind, Span};

impl Eval<'_> {
    pub(super) fn conditional(
        &self,
        [condition, yes, no]: &[Expr; 3],
        span: &Span,
        env: &Env,
    ) -> Evaluated<Val> {
        let condition = self.eval(condition, env)?;
        if condition.is_unknown() {
            let sensitive = [yes, no]
                .iter()
                .any(|result| self.outline(result, env).may_hold_sensitive());

            return Ok(self.made(
                condition.clone().marked(sensitive),
                Hop::Expression,
                span,
                [&condition],
            ));
        }

        let chosen = condition.to_bool()?;
        let taken = self.eval(if chosen { yes } else { no }, env)?;
        let other = self.outline(if chosen { no } else { yes }, env);
        let taken = taken.marked(condition.sensitive || other.sensitive);
        if taken.untyped || other.untyped || other.is_unknown() {
            // A null would have taken its type from the other result.
            let untyped = taken.untyped || matches!(taken.kind, Kind::Null(Type::Any));
            return Ok(Val { untyped, ..taken });
        }

        match (&taken.kind, &other.kind) {
            (Kind::Unknown(_), _) | (_, Kind::Null(Type::Any)) => return Ok(taken),
            (Kind::Null(Type::Any), _) => {
                let untyped = Rules::of([&other]) == Rules::Lenient;
                return Ok(Val {
                    untyped,
                    ..taken.with_kind(Kind::Null(other.ty()))
                });
            }
            _ => {}
        }

        let results = if chosen {
            [&taken, &other]
        } else {
            [&other, &taken]
        };

        match super::unify_values(results) {
            Some(common) => convert(&taken, &common),
            None if Rules::of(results) == Rules::Lenient => Ok(taken),
            None => Err("the two results of the condition have types that do not match".into()),
        }
    }

    /// A value with the type and marks of `expr`, which is all that the result not taken lends. Its errors do not
    /// count, and the parts around an error keep their types.
    fn outline(&self, expr: &Expr, env: &Env) -> Val {
        let failed = || Val::unknown("the other result of a condition fails");
        match &expr.kind {
            ExprKind::Traversal(inner, steps) if steps.is_empty() => self.outline(inner, env),
            ExprKind::Tuple(items) => Val::tuple(items.iter().map(|item| self.outline(item, env))),
            ExprKind::Object(pairs) => self
                .object(pairs, env, |value| Ok(self.outline(value, env)))
                .unwrap_or_else(|_| failed()),
            ExprKind::Template(_) => {
                Val::string("").marked(self.eval(expr, env).is_ok_and(|text| text.sensitive))
            }
            _ => self.eval(expr, env).unwrap_or_else(|_| failed()),
        }
    }
}
