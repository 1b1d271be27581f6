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

/// A value before its conversion, and where it was given.
struct Given<'s> {
    val: Val,
    span: Option<&'s Span>,
    by: Giver<'s>,
}

enum Giver<'s> {
    Default,
    Call,
    Plan,
    /// A flag or an environment variable, by its name.
    Text(&'s str),
    Other,
}

impl Giver<'_> {
    fn hop(&self, scope: &Scope, name: &Str) -> Hop {
        match self {
            Self::Default => Hop::Default(name.clone()),
            Self::Call => Hop::Argument {
                variable: name.clone(),
                call: scope.path.to_string().into(),
            },
            Self::Plan => Hop::Planned(format!("var.{name}")),
            Self::Text(from) => Hop::Named(format!("var.{name} (from {from})")),
            Self::Other => Hop::Named(format!("var.{name}")),
        }
    }
}

impl<'a> Evaluator<'a> {
    /// `name` must be one of the module's variables.
    pub(super) fn variable(&self, scope: &Rc<Scope<'a>>, name: &Str) -> Val {
        let block = scope.variable(name);
        self.once(scope, Symbol::Variable(name.clone()), &block.span, || {
            self.evaluate_variable(scope, name, block)
        })
    }

    fn evaluate_variable(&self, scope: &Rc<Scope<'a>>, name: &Str, block: &Block) -> Val {
        let given = match self.given(scope, name, block) {
            Some(given) if given.val.is_null() && block.body.flag_is("nullable", false) => None,
            given => given,
        };
        let Some(given) = given.or_else(|| self.default(block)) else {
            return self.missing(scope, name, block);
        };

        let is_root = scope.caller.is_none();
        let is_secret =
            block.body.flag_is("sensitive", true) || block.body.flag_is("ephemeral", true);

        // A child's collections are copies of the caller's values, and copying each again would take quadratic time.
        if is_secret || is_root || given.val.size == 1 {
            self.result.borrow_mut().variables.push(Variable {
                name: name.clone(),
                value: given.val.to_value(),
                is_sensitive: is_secret,
            });
        }

        let val = self
            .converted(block, &given.val)
            .unwrap_or_else(|mut error| {
                error.message = format!("var.{name} has an unsuitable value: {}", error.message);
                self.failed(error, given.span.unwrap_or(&block.span))
            });

        let hop = || given.by.hop(scope, name);
        self.stamped(val.marked(is_secret), hop, given.span)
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

            return Some(Given {
                val,
                span: Some(&argument.span),
                by: Giver::Call,
            });
        }

        let given = match self.assignment(name)? {
            Assignment::File(attribute) => Given {
                val: self.constant_or_report(&attribute.value),
                span: Some(&attribute.span),
                by: Giver::Other,
            },
            Assignment::Text { text, from } => Given {
                val: self.text_value(name, text, from, block),
                span: None,
                by: Giver::Text(from),
            },
            Assignment::Planned(value) => Given {
                val: Val::from_json(value),
                span: None,
                by: Giver::Plan,
            },
            Assignment::Unknown(reason) => Given {
                val: Val::unknown(reason),
                span: None,
                by: Giver::Other,
            },
        };
        Some(given)
    }

    /// Text is taken literally when the variable's type is primitive or not stated, and is otherwise an expression.
    fn text_value(&self, name: &str, text: &str, from: &str, block: &Block) -> Val {
        let stated = block
            .body
            .value("type")
            .and_then(|_| self.constraint(block).ok());
        let ty = stated.map_or(Type::String, |constraint| constraint.ty);
        if ty.is_primitive() {
            return Val::string(text);
        }

        let source = Source::new(from, text.trim(), false);
        if let Ok(expr) = syntax::parse_expression(&source)
            && let Ok(val) = self.constant(&expr)
        {
            return val;
        }

        let summary =
            format!("{from} gives var.{name} text that is not a valid value of type {ty}");
        let help = "write it as in a .tfvars file, with strings in double quotes";
        self.report(Diagnostic::error(summary).help(help));

        Unknown::Variable(name.into()).into()
    }

    fn default<'b>(&self, block: &'b Block) -> Option<Given<'b>> {
        let default = block.body.attribute("default")?;
        Some(Given {
            val: self.constant_or_report(&default.value),
            span: Some(&default.span),
            by: Giver::Default,
        })
    }

    fn missing(&self, scope: &Scope, name: &Str, block: &Block) -> Val {
        if let Some(caller) = &scope.caller {
            let message = format!("the required argument {name} is missing");
            return self.failed(message.into(), &caller.block.span);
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
        self.converted(block, val)
            .unwrap_or_else(|error| self.failed(error, &block.span))
    }

    fn converted(&self, block: &Block, val: &Val) -> Evaluated<Val> {
        self.constraint(block)?.apply(val)
    }

    fn constraint(&self, block: &Block) -> Evaluated<Constraint> {
        match block.body.value("type") {
            Some(ty) => Constraint::read(ty, &|expr| self.constant(expr)),
            None => Ok(Constraint::any()),
        }
    }

    fn constant(&self, expr: &Expr) -> Evaluated<Val> {
        let invariants = Invariants::default();
        let eval = Eval::new(self.host(), &NoNames, &invariants, self.is_tracing());
        eval.eval(expr, &Env::default())
    }

    /// Such an error can quote a bare word, which in a file of values may be a secret that lacks its quotes.
    fn constant_or_report(&self, expr: &Expr) -> Val {
        let message = "only a literal value may stand here; text needs double quotes";
        self.constant(expr).unwrap_or_else(|error| {
            self.failed(message.into(), &error.span.unwrap_or(expr.span.clone()))
        })
    }
}
