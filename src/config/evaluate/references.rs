//! What each name in an expression stands for.

use std::rc::Rc;

use super::Evaluator;
use super::rounds::Repetition;
use super::scope::Scope;
use crate::config::lang::{Env, Evaluated, Hop, Kind, Names, Val};
use crate::config::module::mode_of;
use crate::config::resource::constant_step;
use crate::config::symbol::Symbol;
use crate::config::syntax::{Span, Traverse};
use crate::model::{InstanceKey, Mode, ResourceName, Step, Str};

pub struct InScope<'e, 'a> {
    pub evaluator: &'e Evaluator<'a>,
    pub scope: &'e Rc<Scope<'a>>,
}

impl Names for InScope<'_, '_> {
    fn resolve(&self, root: &str, steps: &[Traverse], span: &Span) -> Evaluated<(Val, usize)> {
        // Terraform finds a bad reference before it evaluates anything, so `try` must not catch one.
        Ok(self
            .lookup(root, steps)
            .unwrap_or_else(|| (self.undeclared(root, steps, span), steps.len())))
    }
}

impl InScope<'_, '_> {
    fn lookup(&self, root: &str, steps: &[Traverse]) -> Option<(Val, usize)> {
        let Self { evaluator, scope } = *self;
        let module = scope.module;
        let host = evaluator.host();
        let name = |position: usize| constant_step(steps.get(position)?)?.name().cloned();
        let first = name(0)?;
        let fact = |text: &str| {
            evaluator.stamped(
                Val::string(text),
                || Hop::Named(format!("{root}.{first}")),
                None,
            )
        };

        let val = match (root, &*first) {
            ("var", _) => module
                .variables
                .contains_key(&first)
                .then(|| evaluator.variable(scope, &first))?,
            ("local", _) => evaluator.local(scope, &first)?,
            ("module", _) => {
                return module
                    .calls
                    .contains_key(&first)
                    .then(|| evaluator.call(scope, &first, &steps[1..]));
            }
            ("path", "module") => fact(&module.dir.to_string_lossy()),
            ("path", "root") => fact("."),
            ("path", "cwd") => fact(&host.dir.to_string_lossy()),
            ("terraform" | "tofu", "workspace") => fact(&host.workspace),
            ("terraform" | "tofu", "applying") => false.into(),
            ("data" | "ephemeral" | "resource", _) => {
                let resource = ResourceName {
                    mode: mode_of(root),
                    type_name: first,
                    name: name(1)?,
                };

                return Some((evaluator.resource(scope, resource)?, 2));
            }
            _ => evaluator.resource(
                scope,
                ResourceName {
                    mode: Mode::Managed,
                    type_name: root.into(),
                    name: first,
                },
            )?,
        };

        Some((val, 1))
    }

    fn undeclared(&self, root: &str, steps: &[Traverse], span: &Span) -> Val {
        let length = if matches!(root, "data" | "ephemeral" | "module") {
            2
        } else {
            1
        };

        let names = steps.iter().take(length).map_while(|step| {
            if let Traverse::Attr(name) = step {
                Some(name)
            } else {
                None
            }
        });

        let name = names.fold(root.to_owned(), |name, step| format!("{name}.{step}"));
        match &self.scope.module.broken_file {
            Some(file) => Val::unknown(format!(
                "{name} may be declared in {}, which did not load",
                file.display()
            )),
            None => self
                .evaluator
                .failed(format!("{name} is not declared").into(), span),
        }
    }
}

impl<'a> Evaluator<'a> {
    pub(super) fn local(&self, scope: &Rc<Scope<'a>>, name: &Str) -> Option<Val> {
        let local = scope.local(name)?;
        Some(
            self.once(scope, Symbol::Local(name.clone()), &local.span, || {
                let val = self.value(scope, &local.value, &Env::default());
                self.stamped(
                    val,
                    || Hop::Named(format!("local.{name}")),
                    Some(&local.span),
                )
            }),
        )
    }

    /// `name` must be one of the module's outputs.
    pub(super) fn output(&self, scope: &Rc<Scope<'a>>, name: &Str) -> Val {
        let block = scope.output(name);
        self.once(scope, Symbol::Output(name.clone()), &block.span, || {
            let val = block
                .body
                .value("value")
                .map_or_else(Val::null, |expr| self.value(scope, expr, &Env::default()));

            let val = self
                .constrained(block, &val)
                .marked(block.body.flag_is("sensitive", true));

            self.stamped(
                val,
                || Hop::Named(scope.path.qualify(name)),
                Some(&block.span),
            )
        })
    }

    /// A reference to a module call. One that names an output reads no other, so two modules can feed each other.
    fn call(&self, scope: &Rc<Scope<'a>>, name: &Str, steps: &[Traverse]) -> (Val, usize) {
        let children = self.children(scope, name);
        let (expansion, scopes) = match &*children {
            Ok(children) => children,
            Err(why) => return (Kind::Unknown(why.clone()).into(), 1),
        };

        let constant: Vec<Step> = steps.iter().take(2).map_while(constant_step).collect();
        let named = match (expansion.repetition, constant.as_slice()) {
            (Repetition::Single, [Step::Attr(output), ..]) => Some((None, output, 2)),
            (Repetition::Count, [Step::Index(index), Step::Attr(output)]) => {
                Some((Some(InstanceKey::Index(*index)), output, 3))
            }
            (Repetition::ForEach, [Step::Key(key), Step::Attr(output)]) => {
                Some((Some(InstanceKey::Name(key.clone())), output, 3))
            }
            _ => None,
        };

        let is_declared = |output: &Str| {
            let module = scope.module.calls[name].module.as_ref();
            module.is_ok_and(|module| module.outputs.contains_key(output))
        };

        let Some((key, output, used)) = named.filter(|(_, output, _)| is_declared(output)) else {
            return (self.whole_call(scope, name), 1);
        };

        match expansion.position(key.as_ref()) {
            Some(position) => (self.output(&scopes[position], output), used),
            // The step that follows fails on this. The other instances may not be planned yet, so they are not read.
            None => (expansion.gather(scopes.iter().map(|_| Val::null())), 1),
        }
    }

    /// Every output of every instance of a module call.
    pub(super) fn whole_call(&self, scope: &Rc<Scope<'a>>, name: &Str) -> Val {
        let outputs = |child: &Rc<Scope<'a>>| {
            if let Some(file) = &child.module.broken_file {
                return Val::unknown(format!("{} did not load", file.display()));
            }

            let names = child.module.outputs.keys();
            Val::object(names.map(|name| (name.clone(), self.output(child, name))))
        };

        let span = &scope.call(name).span;
        self.once(scope, Symbol::Call(name.clone()), span, || {
            match &*self.children(scope, name) {
                Ok((expansion, scopes)) => expansion.gather(scopes.iter().map(outputs)),
                Err(why) => Kind::Unknown(why.clone()).into(),
            }
        })
    }
}
