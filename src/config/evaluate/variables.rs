//! Input variables: the root's from their assignments, a child's from the call's arguments.

use std::rc::Rc;

use super::Evaluator;
use super::evaluation::Variable;
use super::scope::Scope;
use crate::config::lang::{Constraint, Env, Eval, Evaluated, Hop, Invariants, NoNames, Type, Val};
use crate::config::symbol::Symbol;
use crate::config::syntax::{self, Block, Expr, Source, Span};
use crate::config::variable_sources::Assignment;
use crate::model::{Diagnostic, Str, Unknown};

/// A value before its conversion, where it was given, and a remark on that for the provenance chain.
struct Given<'s> {
    val: Val,
    span: Option<&'s Span>,
    remark: String,
}

impl<'a> Evaluator<'a> {
    /// `name` must be one of the module's variables.
    pub(super) fn variable(&self, scope: &Rc<Scope<'a>>, name: &Str) -> Val {
        let block = scope.variable(name);
        self.once(scope, Symbol::Variable(name.clone()), &block.span, || {
            let given = self.given(scope, name, block);
            let given = given
                .filter(|given| !(given.val.is_null() && block.body.flag_is("nullable", false)));
            let is_default = given.is_none();
            let Some(given) = given.or_else(|| self.default(block)) else {
                return self.missing(scope, name, block);
            };

            let secret =
                block.body.flag_is("sensitive", true) || block.body.flag_is("ephemeral", true);

            // A child's collections are copies of the caller's values, and copying each again would take quadratic time.
            if secret || scope.caller.is_none() || given.val.size == 1 {
                self.result.borrow_mut().variables.push(Variable {
                    name: name.clone(),
                    value: given.val.to_value(),
                    is_sensitive: secret,
                });
            }

            let val = self
                .constraint(block)
                .and_then(|constraint| constraint.apply(&given.val));

            let val = val.unwrap_or_else(|mut error| {
                error.message = format!("var.{name} has an unsuitable value: {}", error.message);
                self.failed(error, given.span.unwrap_or(&block.span))
            });

            let is_planned = scope.caller.is_none()
                && matches!(self.assignment(name), Some(Assignment::Planned(_)));
            let hop = || {
                if is_planned {
                    Hop::Planned(format!("var.{name}"))
                } else if is_default {
                    Hop::Default(name.clone())
                } else {
                    Hop::Named(format!("var.{name}{}", given.remark))
                }
            };

            self.stamped(val.marked(secret), hop, given.span)
        })
    }

    fn assignment(&self, name: &str) -> Option<&'a Assignment> {
        let replaced = self.replacements.and_then(|all| all.assignments.get(name));
        replaced.or(self.config.assignments.get(name))
    }

    fn given(&self, scope: &Rc<Scope<'a>>, name: &Str, block: &Block) -> Option<Given<'a>> {
        if let Some(caller) = &scope.caller {
            let argument = caller.block.body.attribute(name)?;
            let val = caller
                .round
                .bound(|env| self.value(&caller.scope, &argument.value, env));

            let remark = if self.is_tracing() {
                format!(" (argument of {})", scope.path)
            } else {
                String::new()
            };

            return Some(Given {
                val,
                span: Some(&argument.span),
                remark,
            });
        }

        let (val, span, remark) = match self.assignment(name)? {
            Assignment::File(attribute) => (
                self.constant_or_report(&attribute.value),
                Some(&attribute.span),
                String::new(),
            ),
            Assignment::Text { text, from } => (
                self.text_value(name, text, from, block),
                None,
                format!(" (from {from})"),
            ),
            Assignment::Planned(value) => (Val::from_json(value), None, String::new()),
            Assignment::Unknown(reason) => (Val::unknown(reason), None, String::new()),
        };

        Some(Given { val, span, remark })
    }

    /// Text is taken literally when the variable's type is primitive or not stated, and is otherwise an expression.
    fn text_value(&self, name: &str, text: &str, from: &str, block: &Block) -> Val {
        let ty = block
            .body
            .value("type")
            .and_then(|_| self.constraint(block).ok())
            .map_or(Type::String, |c| c.ty);

        if ty.is_primitive() {
            return Val::string(text);
        }

        let parsed = syntax::parse_expression(&Source::new(from, text.trim(), false))
            .map_err(|error| error.message);
        parsed
            .and_then(|expr| self.constant(&expr).map_err(|error| error.message))
            .unwrap_or_else(|_| {
                let summary =
                    format!("{from} gives var.{name} text that is not a valid value of type {ty}");
                self.report(
                    Diagnostic::error(summary)
                        .help("write it as in a .tfvars file, with strings in double quotes"),
                );

                Unknown::Variable(name.into()).into()
            })
    }

    fn default<'b>(&self, block: &'b Block) -> Option<Given<'b>> {
        let default = block.body.attribute("default")?;
        Some(Given {
            val: self.constant_or_report(&default.value),
            span: Some(&default.span),
            remark: String::new(),
        })
    }

    fn missing(&self, scope: &Scope, name: &Str, block: &Block) -> Val {
        if let Some(caller) = &scope.caller {
            return self.failed(
                format!("the required argument {name} is missing").into(),
                &caller.block.span,
            );
        }

        let location = block.span.location();
        let help = format!("pass it with --var '{name}=...', --var-file FILE or TF_VAR_{name}");
        let summary = format!("var.{name} has no value, so what depends on it is not checked");
        self.report(
            Diagnostic::warning(summary)
                .at(location.file, location.line)
                .help(help),
        );

        Val::from(Unknown::Variable(name.clone())).marked(block.body.flag_is("sensitive", true))
    }

    /// `val` converted to the `type` of an output block.
    pub(super) fn constrained(&self, block: &Block, val: &Val) -> Val {
        self.constraint(block)
            .and_then(|c| c.apply(val))
            .unwrap_or_else(|error| self.failed(error, &block.span))
    }

    fn constraint(&self, block: &Block) -> Evaluated<Constraint> {
        block
            .body
            .value("type")
            .map_or(Ok(Constraint::any()), |ty| {
                Constraint::read(ty, &|expr| self.constant(expr))
            })
    }

    fn constant(&self, expr: &Expr) -> Evaluated<Val> {
        Eval::new(
            self.host(),
            &NoNames,
            &Invariants::default(),
            self.is_tracing(),
        )
        .eval(expr, &Env::default())
    }

    /// Such an error can quote a bare word, which in a file of values may be a secret that lacks its quotes.
    fn constant_or_report(&self, expr: &Expr) -> Val {
        let message = "only a literal value may stand here; text needs double quotes";
        self.constant(expr).unwrap_or_else(|error| {
            self.failed(message.into(), &error.span.unwrap_or(expr.span.clone()))
        })
    }
}
