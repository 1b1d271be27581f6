//! Function calls, and the three functions that take expressions: `try`, `can` and `convert`.

use super::eval::has_splat;
use super::{Constraint, Env, Eval, EvalError, Evaluated, Origin, Val};
use crate::config::functions;
use crate::config::syntax::{Expr, ExprKind, Span};
use crate::model::Str;

impl Eval<'_> {
    pub(super) fn call(
        &self,
        name: &Str,
        args: &[Expr],
        expand_last: bool,
        span: &Span,
        env: &Env,
    ) -> Evaluated<Val> {
        let traced = |result: Val, inputs: &[Val]| {
            if self.tracing {
                Origin::called(name, span, inputs).stamp(&result)
            } else {
                result
            }
        };

        match name.strip_prefix("core::").unwrap_or(name) {
            "try" => Ok(traced(self.first_success(args, env)?, &[])),
            "can" if args.len() != 1 => Err("can takes one argument".into()),
            "can" => match self.first_success(args, env) {
                Ok(val) if val.is_unknown() => Ok(traced(val, &[])),
                Ok(val) => Ok(traced(true.into(), &[val])),
                Err(error) if error.catchable => Ok(traced(false.into(), &[])),
                Err(error) => Err(error),
            },
            "convert" => {
                let [value, ty] = args else {
                    return Err("convert takes a value and a type".into());
                };

                let value = self.eval(value, env)?;
                let constraint = Constraint::read(ty, &|default| self.eval(default, env))?;
                Ok(traced(constraint.apply(&value)?, &[value]))
            }
            function => {
                let mut args = self.all(args, env)?;
                if let Some(last) = args.pop_if(|_| expand_last) {
                    let last = last.unsettled_set().unwrap_or(last);
                    if last.is_unknown() {
                        return Ok(last.marked(args.iter().any(Val::may_hold_sensitive)));
                    }

                    let items = last
                        .items()
                        .ok_or("only a list, set or tuple can be expanded into arguments")?;
                    args.extend(items.iter().map(|item| item.clone().marked(last.sensitive)));
                }

                let result = self
                    .call_provider(function, &args)
                    .unwrap_or_else(|| functions::call(function, &args, self))?;

                Ok(traced(result, &args))
            }
        }
    }

    /// `None` unless `name` is `provider::NAME::FUNCTION`, and that provider is run.
    fn call_provider(&self, name: &str, args: &[Val]) -> Option<Evaluated<Val>> {
        let (provider, function) = name.strip_prefix("provider::")?.split_once("::")?;
        let is_sensitive = args.iter().any(Val::holds_sensitive);

        let result = match Val::unknown_within(args) {
            Some(unknown) => Ok(unknown),
            None => self.module.call(provider, function, args)?,
        };

        Some(result.map(|val| val.marked(is_sensitive)))
    }

    fn first_success(&self, args: &[Expr], env: &Env) -> Evaluated<Val> {
        let mut last_error = EvalError::from("try needs an argument");
        for arg in args {
            match self.eval(arg, env) {
                // The parts of a named value were worked out elsewhere, so no error of theirs could be caught here.
                Ok(val) if is_plain_reference(arg) => return Ok(val),
                // A part that is unknown could still fail, and then the next argument would apply.
                Ok(val) => return Ok(wholly_known_or_unknown(val)),
                Err(error) if error.catchable => last_error = error,
                Err(error) => return Err(error),
            }
        }

        Err(last_error)
    }
}

fn wholly_known_or_unknown(val: Val) -> Val {
    match Val::unknown_within([&val]) {
        Some(unknown) if !val.is_unknown() => unknown.marked(val.holds_sensitive()),
        _ => val,
    }
}

fn is_plain_reference(expr: &Expr) -> bool {
    matches!(&expr.kind, ExprKind::Reference(_, steps) if !has_splat(steps))
}
