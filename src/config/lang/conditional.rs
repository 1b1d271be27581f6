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

            let unknown = condition.clone().marked(sensitive);
            return Ok(self.made(unknown, Hop::Expression, span, [&condition]));
        }

        let holds = condition.to_bool()?;
        let taken = self.eval(if holds { yes } else { no }, env)?;
        let other = self.outline(if holds { no } else { yes }, env);

        let taken = taken.marked(condition.sensitive || other.sensitive);
        with_common_type(taken, &other, holds)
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

/// The result that is taken, as the type that it shares with the other one.
fn with_common_type(taken: Val, other: &Val, taken_is_first: bool) -> Evaluated<Val> {
    let is_untyped_null = |val: &Val| matches!(val.kind, Kind::Null(Type::Any));

    if taken.untyped || other.untyped || other.is_unknown() {
        // A null would have taken its type from the other result.
        let untyped = taken.untyped || is_untyped_null(&taken);
        return Ok(Val { untyped, ..taken });
    }

    if taken.is_unknown() || is_untyped_null(other) {
        return Ok(taken);
    }

    if is_untyped_null(&taken) {
        let untyped = Rules::of([other]) == Rules::Lenient;
        let null = taken.with_kind(Kind::Null(other.ty()));
        return Ok(Val { untyped, ..null });
    }

    let results = if taken_is_first {
        [&taken, other]
    } else {
        [other, &taken]
    };
    match super::unify_values(results) {
        Some(common) => convert(&taken, &common),
        None if Rules::of(results) == Rules::Lenient => Ok(taken),
        None => Err("the two results of the condition have types that do not match".into()),
    }
}
