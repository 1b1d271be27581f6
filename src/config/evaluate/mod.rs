//! Evaluates a whole configuration. Each named value is worked out once, when it is first needed.

mod body;
mod deferral;
mod early;
mod expansion;
mod providers;
mod references;
mod resources;
mod scope;
mod traced;
mod variables;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

pub use self::deferral::Dependency;
use self::scope::{Children, Scope, Symbol};
pub use self::traced::Traced;
use super::lang::{Env, Hop, Origin, Val};
use super::syntax::{Block, Expr, Span};
use super::{Configuration, Resource};
use crate::model::{
    Address, Diagnostic, Location, Mode, ModulePath, Path, ProviderConfig, ResourceName, Schema,
    Str, Value,
};

/// An object that references can read.
pub struct Known<'a> {
    pub value: &'a Value,
    pub sensitive: &'a [Path],
    pub schema: Option<&'a Schema>,
    /// From a plan, so that edits of the configuration are already in it.
    pub planned: bool,
}

pub trait Objects {
    fn get(&self, address: &Address) -> Option<Known<'_>>;

    /// The objects that the next apply changes, as far as providers have said.
    fn changing(&self) -> &[Address];
}

/// One instance of a resource or data source.
#[derive(Clone, Debug)]
pub struct Instance {
    pub address: Address,
    pub resource: Arc<Resource>,
    pub provider: Arc<ProviderConfig>,
    /// An object of what the block sets. Nested blocks are arrays.
    pub value: Value,
    pub sensitive: Vec<Path>,
    /// For a data source: what postpones its read.
    pub waits_for: Vec<Dependency>,
}

/// A part of the configuration whose instances are not known.
#[derive(Clone, Debug)]
pub struct Gap {
    module: ModulePath,
    extent: Extent,
    pub reason: String,
}

#[derive(Clone, Debug)]
enum Extent {
    Resource(ResourceName),
    Call(Str),
    /// All but these resources and calls, which were declared in files that loaded.
    AllBut(HashSet<ResourceName>, HashSet<Str>),
}

#[derive(Clone, Default)]
pub struct Evaluation {
    pub instances: Vec<Instance>,
    pub gaps: Vec<Gap>,
    /// The root module's own provider blocks.
    pub providers: Vec<Arc<ProviderConfig>>,
    /// The variables that may hold secrets, and whether each is declared sensitive. A name can come more than once.
    pub variables: Vec<(Str, Value, bool)>,
    pub diagnostics: Vec<Diagnostic>,
    /// Validations and preconditions, by file and offset. Only a checker tries them.
    pub conditions: BTreeMap<(PathBuf, usize), Condition>,
}

#[derive(Clone)]
pub struct Condition {
    pub span: Span,
    /// For how many instances it is not known to hold.
    pub unmet: usize,
}

impl Gap {
    pub fn covers(&self, address: &Address) -> bool {
        let Some(below) = address.module.steps().strip_prefix(self.module.steps()) else {
            return false;
        };
        match (&self.extent, below.first()) {
            (Extent::Resource(resource), None) => *resource == address.resource,
            (Extent::Call(name), Some(step)) => step.name == *name,
            (Extent::AllBut(resources, _), None) => !resources.contains(&address.resource),
            (Extent::AllBut(_, calls), Some(step)) => !calls.contains(&step.name),
            _ => false,
        }
    }

    /// Whether a file of the root module did not load.
    pub fn hides_root(&self) -> bool {
        self.module.steps().is_empty() && matches!(self.extent, Extent::AllBut(..))
    }

    /// The address of the resource or module call, if it is one.
    pub fn address(&self) -> Option<String> {
        match &self.extent {
            Extent::Resource(resource) => Some(self.module.qualify(resource)),
            Extent::Call(name) => Some(self.module.child(name.clone(), None).to_string()),
            Extent::AllBut(..) => None,
        }
    }
}

pub struct Evaluator<'a> {
    config: &'a Configuration,
    objects: &'a dyn Objects,
    tracing: bool,
    checking: bool,
    root: Rc<Scope<'a>>,
    children: RefCell<HashMap<(ModulePath, Str), Rc<Children<'a>>>>,
    /// The named values that are being worked out, outermost first.
    underway: RefCell<Vec<(ModulePath, Symbol)>>,
    reported: RefCell<HashSet<(Option<Location>, String)>>,
    dynamic_blocks: Cell<usize>,
    instances: Cell<usize>,
    result: RefCell<Evaluation>,
}

impl<'a> Evaluator<'a> {
    pub fn new(config: &'a Configuration, objects: &'a dyn Objects) -> Self {
        Self {
            config,
            objects,
            tracing: false,
            checking: false,
            root: Scope::new(&config.root, ModulePath::default(), None),
            children: RefCell::default(),
            underway: RefCell::default(),
            reported: RefCell::default(),
            dynamic_blocks: Cell::new(0),
            instances: Cell::new(0),
            result: RefCell::default(),
        }
    }

    /// An evaluator that records origins. That costs time, so it is used only for the values that are asked about.
    pub fn tracer(config: &'a Configuration, objects: &'a dyn Objects) -> Self {
        Self {
            tracing: true,
            ..Self::new(config, objects)
        }
    }

    /// An evaluator that also tries the configuration's own conditions.
    pub fn checker(config: &'a Configuration, objects: &'a dyn Objects) -> Self {
        Self {
            checking: true,
            ..Self::new(config, objects)
        }
    }

    /// Counts the unmet conditions among the blocks of one `kind` within `outer`.
    fn check<'b>(
        &self,
        scope: &Rc<Scope<'a>>,
        outer: impl IntoIterator<Item = &'b Block>,
        kind: &str,
        env: &Env,
    ) {
        let blocks = outer
            .into_iter()
            .filter(|_| self.checking)
            .flat_map(|block| block.body.blocks_of(kind));
        let holds = |condition: &&Expr| {
            self.with_eval(scope, |eval| eval.eval(condition, env)?.to_bool())
                .unwrap_or(false)
        };

        for condition in blocks.filter_map(|block| block.body.value("condition")) {
            let is_met = holds(&condition);
            let span = &condition.span;

            let mut result = self.result.borrow_mut();
            let tried = result
                .conditions
                .entry((span.source.path.clone(), span.range.start))
                .or_insert_with(|| Condition {
                    span: span.clone(),
                    unmet: 0,
                });
            tried.unmet += usize::from(!is_met);
        }
    }

    pub fn run(&self) -> Evaluation {
        self.root_variables();
        let providers = self
            .config
            .root
            .providers
            .keys()
            .map(|name| self.provider(&self.root, name))
            .collect();
        self.walk(&self.root);
        Evaluation {
            providers,
            ..self.result.take()
        }
    }

    pub fn root_variables(&self) -> BTreeMap<Str, Value> {
        let value = |name: &Str| (name.clone(), self.variable(&self.root, name).to_value());
        self.config.root.variables.keys().map(value).collect()
    }

    /// The root's outputs, which other configurations may read.
    pub fn root_outputs(&self) -> BTreeMap<Str, Value> {
        self.config
            .root
            .outputs
            .keys()
            .map(|name| (name.clone(), self.output(&self.root, name).to_value()))
            .collect()
    }

    fn walk(&self, scope: &Rc<Scope<'a>>) {
        let gap = |extent, reason| {
            self.result.borrow_mut().gaps.push(Gap {
                module: scope.path.clone(),
                extent,
                reason,
            })
        };
        let module = scope.module;
        self.check(
            scope,
            module.variables.values(),
            "validation",
            &Env::default(),
        );
        self.check(
            scope,
            module.outputs.values(),
            "precondition",
            &Env::default(),
        );
        if let Some(file) = &module.broken_file {
            let declared = Extent::AllBut(
                module.resources.keys().cloned().collect(),
                module.calls.keys().cloned().collect(),
            );
            gap(
                declared,
                format!(
                    "it may be declared in {}, which did not load",
                    file.display()
                ),
            );
        }
        for (name, resource) in module
            .resources
            .iter()
            .filter(|(name, _)| name.mode != Mode::Ephemeral)
        {
            match &*self.expansion(scope, Symbol::Resource(name.clone()), &resource.block) {
                Err(why) if name.mode == Mode::Managed => {
                    gap(
                        Extent::Resource(name.clone()),
                        format!("its instances are not known: {why}"),
                    );
                }
                Err(_) => {}
                Ok(expansion) => {
                    let provider = self.provider_of(scope, name, resource);
                    for round in &expansion.rounds {
                        round.bound(|env| {
                            self.check(scope, resource.lifecycle(), "precondition", env)
                        });
                        let val = self.resource_body(scope, resource, round);
                        self.result.borrow_mut().instances.push(Instance {
                            address: Address::new(
                                scope.path.clone(),
                                name.clone(),
                                round.key.clone(),
                            ),
                            resource: resource.clone(),
                            provider: provider.clone(),
                            value: val.to_value(),
                            sensitive: val.sensitive_paths(&Path::default()),
                            waits_for: if name.mode == Mode::Data {
                                deferral::dependencies(scope, &resource.block)
                            } else {
                                Vec::new()
                            },
                        });
                    }
                }
            }
        }
        for name in module.calls.keys() {
            match &*self.children(scope, name) {
                Ok((_, children)) => children.iter().for_each(|child| self.walk(child)),
                Err(why) => gap(
                    Extent::Call(name.clone()),
                    format!("its module is not known: {why}"),
                ),
            }
        }
    }

    /// Where the configured values of one instance came from. Only a tracer knows.
    pub fn trace(&self, address: &Address) -> Option<Traced<'a>> {
        let scope = address
            .module
            .steps()
            .iter()
            .try_fold(self.root.clone(), |scope, step| {
                scope.module.calls.contains_key(&step.name).then_some(())?;
                let children = self.children(&scope, &step.name);
                let (expansion, scopes) = children.as_ref().as_ref().ok()?;
                Some(scopes[expansion.position(step.key.as_ref())?].clone())
            })?;
        let resource = scope.module.resources.get(&address.resource)?;
        let expansion = self.expansion(
            &scope,
            Symbol::Resource(address.resource.clone()),
            &resource.block,
        );
        let expansion = expansion.as_ref().as_ref().ok()?;
        let round = &expansion.rounds[expansion.position(address.key.as_ref())?];
        Some(Traced {
            val: self.resource_body(&scope, resource, round),
            config: self.config,
            documents: RefCell::default(),
        })
    }

    /// Records a named hop throughout `val`, when tracing.
    fn stamped(&self, val: Val, hop: impl FnOnce() -> Hop, span: Option<&Span>) -> Val {
        if self.tracing {
            Origin::made(hop(), span, []).stamp(&val)
        } else {
            val
        }
    }
}
