//! Evaluates one expression in a module instance, and reports what fails.

use std::rc::Rc;

use super::Evaluator;
use super::references::InScope;
use super::scope::Scope;
use crate::config::lang::{Env, Eval, EvalError, Hop, Host, Origin, Val};
use crate::config::syntax::{Expr, Span};
use crate::model::Diagnostic;

impl<'a> Evaluator<'a> {
    pub(super) fn host(&self) -> &'a Host {
        self.replacements
            .map_or(&self.config.host, |replacements| &replacements.host)
    }

    pub(super) fn with_eval<T>(&self, scope: &Rc<Scope<'a>>, work: impl FnOnce(&Eval) -> T) -> T {
        let names = InScope {
            evaluator: self,
            scope,
        };

        work(&Eval::new(
            self.host(),
            &names,
            &scope.memory.invariants,
            self.is_tracing(),
        ))
    }

    /// An expression that fails is reported, and is unknown to all that depends on it.
    pub(super) fn value(&self, scope: &Rc<Scope<'a>>, expr: &Expr, env: &Env) -> Val {
        let result = self.with_eval(scope, |eval| eval.eval(expr, env));
        result.unwrap_or_else(|error| self.failed(error, &expr.span))
    }

    pub(super) fn failed(&self, error: EvalError, fallback: &Span) -> Val {
        let span = error.span.as_ref().unwrap_or(fallback);
        let location = span.location();
        let reason = format!("{} at {location}", error.message);

        let is_new = self
            .reported
            .borrow_mut()
            .insert((location, error.message.clone()));

        if is_new {
            self.report(
                span.error(error.message)
                    .help("what depends on this value is not checked"),
            );
        }

        Val::unknown(reason)
    }

    pub(super) fn report(&self, diagnostic: Diagnostic) {
        self.result.borrow_mut().diagnostics.push(diagnostic);
    }

    /// Records a named hop throughout `val`, when tracing.
    pub(super) fn stamped(&self, val: Val, hop: impl FnOnce() -> Hop, span: Option<&Span>) -> Val {
        if self.is_tracing() {
            Origin::made(hop(), span, []).stamp(&val)
        } else {
            val
        }
    }
}
