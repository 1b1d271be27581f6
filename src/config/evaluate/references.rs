//! What each name in an expression stands for.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::rounds::Repetition;
use super::scope::Scope;
use super::{CallError, Evaluator};
use crate::config::lang::{Env, EvalError, Evaluated, Hop, Kind, Names, Val};
use crate::config::module::mode_of;
use crate::config::resource::constant_step;
use crate::config::symbol::Symbol;
use crate::config::syntax::{Span, Traverse};
use crate::model::{InstanceKey, Mode, ResourceName, Shape, Step, Str, Typed};

pub struct InScope<'e, 'a> {
    pub evaluator: &'e Evaluator<'a>,
    pub scope: &'e Rc<Scope<'a>>,
}

impl Names for InScope<'_, '_> {
    fn resolve(&self, root: &str, steps: &[Traverse], span: &Span) -> Evaluated<(Val, usize)> {
        // Terraform finds a bad reference before it evaluates anything, so `try` must not catch one.
        match self.lookup(root, steps) {
            Some(found) => Ok(found),
            None => Ok((self.undeclared(root, steps, span), steps.len())),
        }
    }

    fn call(&self, provider: &str, function: &str, args: &[Val]) -> Option<Evaluated<Val>> {
        let providers = self.evaluator.objects.providers()?;
        let source = self.scope.module.provider_source(provider);
        let typed = |arg: &Val| Typed {
            value: arg.to_value(),
            ty: arg.sure_type(),
        };

        let name = format!("provider::{provider}::{function}");
        let result = match providers.call(&source, function, args.iter().map(typed).collect())? {
            Ok(Typed { value, ty }) => {
                let schema = ty.map(|ty| Shape::from_type(&ty).into());
                Ok(Val::from_stored(&value, schema.as_ref()))
            }
            Err(CallError::Rejected) => Err(format!("{name} rejects its arguments").into()),
            Err(CallError::Unavailable(why)) => Err(EvalError::refusal(format!("{name}: {why}"))),
        };

        Some(result)
    }

    fn stand_in(&self, path: &Path) -> Option<PathBuf> {
        self.evaluator.objects.providers()?.stand_in(path)
    }
}

impl InScope<'_, '_> {
    /// The value, and how many of `steps` it took to name it.
    fn lookup(&self, root: &str, steps: &[Traverse]) -> Option<(Val, usize)> {
        let Self { evaluator, scope } = *self;
        let module = scope.module;
        let host = evaluator.host();
        let name = |position: usize| constant_step(steps.get(position)?)?.name().cloned();
        let first = name(0)?;

        let fact = |text: &str| {
            let hop = || Hop::Named(format!("{root}.{first}"));
            evaluator.stamped(Val::string(text), hop, None)
        };

        let val = match (root, &*first) {
            ("var", name) if module.variables.contains_key(name) => {
                evaluator.variable(scope, &first)
            }
            ("module", name) if module.calls.contains_key(name) => {
                return Some(evaluator.call(scope, &first, &steps[1..]));
            }
            ("var" | "module", _) => return None,
            ("local", _) => evaluator.local(scope, &first)?,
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
            _ => {
                let resource = ResourceName {
                    mode: Mode::Managed,
                    type_name: root.into(),
                    name: first,
                };
                evaluator.resource(scope, resource)?
            }
        };

        Some((val, 1))
    }

    fn undeclared(&self, root: &str, steps: &[Traverse], span: &Span) -> Val {
        let length = if matches!(root, "data" | "ephemeral" | "resource" | "module") {
            2
        } else {
            1
        };

        let mut name = root.to_owned();
        for step in steps.iter().take(length) {
            let Traverse::Attr(attribute) = step else {
                break;
            };
            name = format!("{name}.{attribute}");
        }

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
        let evaluate = || {
            let val = self.value(scope, &local.value, &Env::default());
            let hop = || Hop::Named(format!("local.{name}"));
            self.stamped(val, hop, Some(&local.span))
        };

        Some(self.once(scope, Symbol::Local(name.clone()), &local.span, evaluate))
    }

    /// `name` must be one of the module's outputs.
    pub(super) fn output(&self, scope: &Rc<Scope<'a>>, name: &Str) -> Val {
        let block = scope.output(name);
        self.once(scope, Symbol::Output(name.clone()), &block.span, || {
            let val = match block.body.value("value") {
                Some(expr) => self.value(scope, expr, &Env::default()),
                None => Val::null(),
            };
            let is_sensitive = block.body.flag_is("sensitive", true);
            let val = self.constrained(block, &val).marked(is_sensitive);

            let hop = || Hop::Named(scope.path.qualify(name));
            self.stamped(val, hop, Some(&block.span))
        })
    }

    /// A reference to a module call. One that names an output reads no other, so two modules can feed each other.
    fn call(&self, scope: &Rc<Scope<'a>>, name: &Str, steps: &[Traverse]) -> (Val, usize) {
        let children = self.children(scope, name);
        let (expansion, scopes) = match &*children {
            Ok(children) => children,
            Err(why) => return (Kind::Unknown(why.clone()).into(), 1),
        };

        let is_declared = |output: &Str| {
            let module = scope.module.calls[name].module.as_ref();
            module.is_ok_and(|module| module.outputs.contains_key(output))
        };

        let reference = OutputReference::read(expansion.repetition, steps);
        let Some(reference) = reference.filter(|reference| is_declared(&reference.output)) else {
            return (self.whole_call(scope, name), 1);
        };

        match expansion.position(reference.key.as_ref()) {
            Some(position) => {
                let val = self.output(&scopes[position], &reference.output);
                (val, reference.step_count())
            }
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

/// The `[key].output` that follows `module.name`.
struct OutputReference {
    key: Option<InstanceKey>,
    output: Str,
}

impl OutputReference {
    fn read(repetition: Repetition, steps: &[Traverse]) -> Option<Self> {
        let constant: Vec<Step> = steps.iter().take(2).map_while(constant_step).collect();
        let (key, output) = match (repetition, constant.as_slice()) {
            (Repetition::Single, [Step::Attr(output), ..]) => (None, output),
            (Repetition::Count, [Step::Index(index), Step::Attr(output)]) => {
                (Some(InstanceKey::Index(*index)), output)
            }
            (Repetition::ForEach, [Step::Key(key), Step::Attr(output)]) => {
                (Some(InstanceKey::Name(key.clone())), output)
            }
            _ => return None,
        };

        Some(Self {
            key,
            output: output.clone(),
        })
    }

    /// The call's name included.
    fn step_count(&self) -> usize {
        if self.key.is_some() { 3 } else { 2 }
    }
}
