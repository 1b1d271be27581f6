//! A module instance, and the memory of what has been worked out in it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt;
use std::rc::Rc;
use std::sync::Arc;

use super::Evaluator;
use super::expansion::{Expanded, Expansion, Round};
use super::references::InScope;
use crate::config::lang::{Env, Eval, EvalError, Invariants, Kind, Val};
use crate::config::module::{Call, Module, ProviderName};
use crate::config::syntax::{Expr, Span};
use crate::model::{Diagnostic, ModulePath, ProviderConfig, ResourceName, Str, Unknown, text};

/// The longest chain of named values that each refer to the next.
const MAX_REFERENCE_DEPTH: usize = 1_000;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    Variable(Str),
    Local(Str),
    Output(Str),
    Resource(ResourceName),
    Call(Str),
    /// The `count` or `for_each` of a resource or call.
    Instances(Box<Symbol>),
}

pub struct Scope<'a> {
    pub module: &'a Module,
    pub path: ModulePath,
    pub caller: Option<Caller<'a>>,
    pub expansions: RefCell<HashMap<Symbol, Rc<Expanded>>>,
    pub providers: RefCell<HashMap<ProviderName, Arc<ProviderConfig>>>,
    values: RefCell<HashMap<Symbol, Val>>,
    invariants: Invariants,
}

pub struct Caller<'a> {
    pub scope: Rc<Scope<'a>>,
    pub call: &'a Call,
    pub round: Round,
}

/// The instances of a module call, one scope for each round.
pub type Children<'a> = Result<(Expansion, Vec<Rc<Scope<'a>>>), Arc<Unknown>>;

impl<'a> Scope<'a> {
    pub fn new(module: &'a Module, path: ModulePath, caller: Option<Caller<'a>>) -> Rc<Self> {
        let (expansions, providers, values, invariants) = Default::default();
        Rc::new(Self {
            module,
            path,
            caller,
            expansions,
            providers,
            values,
            invariants,
        })
    }
}

impl<'a> Evaluator<'a> {
    pub(super) fn with_eval<T>(&self, scope: &Rc<Scope<'a>>, work: impl FnOnce(&Eval) -> T) -> T {
        work(&Eval::new(
            &self.config.host,
            &InScope {
                evaluator: self,
                scope,
            },
            &scope.invariants,
            self.tracing,
        ))
    }

    /// An expression that fails is reported, and is unknown to all that depends on it.
    pub(super) fn value(&self, scope: &Rc<Scope<'a>>, expr: &Expr, env: &Env) -> Val {
        self.with_eval(scope, |eval| eval.eval(expr, env))
            .unwrap_or_else(|error| self.failed(error, &expr.span))
    }

    pub(super) fn failed(&self, error: EvalError, fallback: &Span) -> Val {
        let span = error.span.as_ref().unwrap_or(fallback);
        let location = span.location();
        let reason = format!("{} at {location}", error.message);
        if self
            .reported
            .borrow_mut()
            .insert((Some(location), error.message.clone()))
        {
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

    /// The value of `symbol`, which `compute` works out the first time. `span` is its declaration.
    pub(super) fn once(
        &self,
        scope: &Scope,
        symbol: Symbol,
        span: &Span,
        compute: impl FnOnce() -> Val,
    ) -> Val {
        if let Some(val) = scope.values.borrow().get(&symbol) {
            return val.clone();
        }
        let val = self
            .guarded(scope, &symbol, span, compute)
            .unwrap_or_else(|why| Kind::Unknown(why).into());
        scope.values.borrow_mut().insert(symbol, val.clone());
        val
    }

    /// Runs `compute` unless `symbol` is already being worked out, which would be a cycle.
    pub(super) fn guarded<T>(
        &self,
        scope: &Scope,
        symbol: &Symbol,
        span: &Span,
        compute: impl FnOnce() -> T,
    ) -> Result<T, Arc<Unknown>> {
        let entry = (scope.path.clone(), symbol.clone());
        let refusal = {
            let underway = self.underway.borrow();
            let cycle = underway
                .iter()
                .position(|earlier| *earlier == entry)
                .map(|start| {
                    let members = underway[start..]
                        .iter()
                        .chain([&entry])
                        .map(|(module, symbol)| module.qualify(symbol));
                    format!(
                        "these values refer to each other in a cycle: {}",
                        text::join(members, " -> ")
                    )
                });
            let too_deep = underway.len() >= MAX_REFERENCE_DEPTH;
            cycle.or_else(|| {
                too_deep.then(|| {
                    format!("references nest beyond tfsettle's limit of {MAX_REFERENCE_DEPTH}")
                })
            })
        };
        if let Some(message) = refusal {
            return Err(reason_of(&self.failed(message.into(), span)));
        }
        self.underway.borrow_mut().push(entry);
        let result = compute();
        self.underway.borrow_mut().pop();
        Ok(result)
    }

    /// `name` must be one of the module's calls.
    pub(super) fn children(&self, scope: &Rc<Scope<'a>>, name: &Str) -> Rc<Children<'a>> {
        let key = (scope.path.clone(), name.clone());
        if let Some(children) = self.children.borrow().get(&key) {
            return children.clone();
        }
        let call = &scope.module.calls[name];
        let module = call
            .module
            .as_ref()
            .map_err(|reason| Arc::new(Unknown::Other(reason.clone())));
        let children = Rc::new(module.and_then(|module| {
            let expansion =
                Expanded::clone(&self.expansion(scope, Symbol::Call(name.clone()), &call.block))?;
            let child = |round: &Round| {
                let caller = Caller {
                    scope: scope.clone(),
                    call,
                    round: round.clone(),
                };
                Scope::new(
                    module,
                    scope.path.child(name.clone(), round.key.clone()),
                    Some(caller),
                )
            };
            let scopes = expansion.rounds.iter().map(child).collect();
            Ok((expansion, scopes))
        }));
        self.children.borrow_mut().insert(key, children.clone());
        children
    }
}

/// Why `val` or a part of it is unknown.
pub fn reason_of(val: &Val) -> Arc<Unknown> {
    match val.first_unknown().map(|unknown| &unknown.kind) {
        Some(Kind::Unknown(why)) => why.clone(),
        _ => Arc::new(Unknown::AfterApply),
    }
}

impl fmt::Display for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Variable(name) => write!(f, "var.{name}"),
            Self::Local(name) => write!(f, "local.{name}"),
            Self::Output(name) => write!(f, "output.{name}"),
            Self::Resource(resource) => resource.fmt(f),
            Self::Call(name) => write!(f, "module.{name}"),
            Self::Instances(of) => write!(f, "{of} (its count or for_each)"),
        }
    }
}
