//! Works out each named value and each module instance once.

use std::rc::Rc;
use std::sync::Arc;

use super::Evaluator;
use super::rounds::{Expanded, Round};
use super::scope::{Caller, Children, Memory, Scope};
use crate::config::graph::ModuleId;
use crate::config::lang::{Kind, Val};
use crate::config::symbol::Symbol;
use crate::config::syntax::Span;
use crate::model::{ModulePath, Str, Unknown, text};

/// The longest chain of named values that each refer to the next.
const MAX_REFERENCE_DEPTH: usize = 1_000;

impl<'a> Evaluator<'a> {
    /// The value of `symbol`, which `compute` works out the first time. `span` is its declaration.
    pub(super) fn once(
        &self,
        scope: &Scope,
        symbol: Symbol,
        span: &Span,
        compute: impl FnOnce() -> Val,
    ) -> Val {
        if let Some(val) = scope.memory.values.borrow().get(&symbol) {
            return val.clone();
        }

        let reused = self
            .unaffected
            .and_then(|values| values.get(scope.id, &scope.path, &symbol));

        let val = reused.unwrap_or_else(|| {
            let computed = self.guarded(scope, &symbol, span, compute);
            computed.unwrap_or_else(|why| Kind::Unknown(why).into())
        });

        scope.memory.values.borrow_mut().insert(symbol, val.clone());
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
        if let Some(message) = self.obstacle_to(&entry) {
            return Err(self.failed(message.into(), span).unknown_reason());
        }

        self.stack.borrow_mut().push(entry);
        let result = compute();
        self.stack.borrow_mut().pop();
        Ok(result)
    }

    fn obstacle_to(&self, entry: &(ModulePath, Symbol)) -> Option<String> {
        let stack = self.stack.borrow();

        if let Some(start) = stack.iter().position(|earlier| earlier == entry) {
            let members = stack[start..].iter().chain([entry]);
            let names = members.map(|(module, symbol)| module.qualify(symbol));
            let cycle = text::join(names, " -> ");
            return Some(format!(
                "these values refer to each other in a cycle: {cycle}"
            ));
        }

        let is_too_deep = stack.len() >= MAX_REFERENCE_DEPTH;
        is_too_deep
            .then(|| format!("references nest beyond tfsettle's limit of {MAX_REFERENCE_DEPTH}"))
    }

    /// `name` must be one of the module's calls.
    pub(super) fn children(&self, scope: &Rc<Scope<'a>>, name: &Str) -> Rc<Children<'a>> {
        let key = (scope.path.clone(), name.clone());
        if let Some(children) = self.children.borrow().get(&key) {
            return children.clone();
        }

        let children = Rc::new(self.make_children(scope, name));
        self.children.borrow_mut().insert(key, children.clone());
        children
    }

    fn make_children(&self, scope: &Rc<Scope<'a>>, name: &Str) -> Children<'a> {
        let loaded = scope.module.calls[name].module.as_ref();
        let module = loaded.map_err(|why| Arc::new(why.clone()))?;
        let id = self
            .config
            .graph()
            .called(scope.id, name)
            .expect("a loaded module");

        let replacements = self
            .replacements
            .and_then(|all| all.modules.get(&module.dir));

        let block = scope.call(name);
        let expansion = Expanded::clone(&self.expansion(scope, Symbol::Call(name.clone()), block))?;
        let child = |round: &Round| Scope {
            id,
            module,
            replacements,
            path: scope.path.child(name.clone(), round.key.clone()),
            caller: Some(Caller {
                scope: scope.clone(),
                block,
                round: round.clone(),
            }),
            memory: Memory::default(),
        };

        let scopes = expansion.rounds.iter().map(child).map(Rc::new).collect();
        Ok((expansion, scopes))
    }

    /// The instances of a module that are known, within every instance of its callers.
    pub(super) fn instances_of(&self, module: ModuleId) -> Rc<[Rc<Scope<'a>>]> {
        let Some((caller, name)) = self.config.graph().caller_of(module) else {
            return Rc::new([self.root.clone()]);
        };

        if let Some(scopes) = self.module_instances.borrow().get(&module) {
            return scopes.clone();
        }

        let mut scopes = Vec::new();
        for outer in self.instances_of(*caller).iter() {
            if let Ok((_, children)) = &*self.children(outer, name) {
                scopes.extend(children.iter().cloned());
            }
        }

        let scopes: Rc<[_]> = scopes.into();
        self.module_instances
            .borrow_mut()
            .insert(module, scopes.clone());

        scopes
    }

    pub(super) fn scope_at(&self, path: &ModulePath) -> Option<Rc<Scope<'a>>> {
        let mut scope = self.root.clone();

        for step in path.steps() {
            scope.module.calls.get(&step.name)?;
            let children = self.children(&scope, &step.name);
            let (expansion, scopes) = children.as_ref().as_ref().ok()?;
            scope = scopes[expansion.position(step.key.as_ref())?].clone();
        }

        Some(scope)
    }
}
