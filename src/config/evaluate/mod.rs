//! Evaluates a configuration. Blocks are visited in the graph's order, and each named value is worked out once, when it
//! is first needed.

mod blocks;
mod body;
mod deferral;
mod early;
mod evaluation;
mod expansion;
mod expressions;
mod imports;
mod logins;
mod memory;
mod objects;
mod providers;
mod references;
mod resources;
mod rounds;
mod scope;
mod traced;
mod unaffected;
mod variables;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

pub use self::evaluation::{Condition, Evaluation, GapReason, Instance};
pub use self::logins::Logins;
pub use self::objects::{CallError, Known, Objects, Providers};
pub use self::resources::agrees;
use self::scope::{Children, Scope};
pub use self::traced::Traced;
pub use self::unaffected::Unaffected;
use super::graph::{ModuleId, NodeId};
use super::symbol::Symbol;
use super::{Configuration, Replacements};
use crate::model::{Address, Location, ModulePath, Str, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Values,
    /// Also the origin of each value. That costs time, so it is only for the values that are asked about.
    Origins,
    /// Also the configuration's own conditions.
    Checks,
}

pub struct Evaluator<'a> {
    config: &'a Configuration,
    objects: &'a dyn Objects,
    purpose: Purpose,
    /// The edit that is being tried.
    replacements: Option<&'a Replacements>,
    /// Supplies the values that the edit cannot change.
    unaffected: Option<&'a dyn unaffected::Values>,

    root: Rc<Scope<'a>>,
    children: RefCell<HashMap<(ModulePath, Str), Rc<Children<'a>>>>,
    module_instances: RefCell<HashMap<ModuleId, Rc<[Rc<Scope<'a>>]>>>,
    /// The named values that are being worked out, outermost first.
    stack: RefCell<Vec<(ModulePath, Symbol)>>,
    reported: RefCell<HashSet<(Location, String)>>,
    dynamic_block_count: Cell<usize>,
    instance_count: Cell<usize>,
    result: RefCell<Evaluation>,
}

impl<'a> Evaluator<'a> {
    pub fn new(config: &'a Configuration, objects: &'a dyn Objects) -> Self {
        Self {
            config,
            objects,
            purpose: Purpose::Values,
            replacements: None,
            unaffected: None,
            root: Rc::new(Scope::root(&config.root, None)),
            children: RefCell::default(),
            module_instances: RefCell::default(),
            stack: RefCell::default(),
            reported: RefCell::default(),
            dynamic_block_count: Cell::new(0),
            instance_count: Cell::new(0),
            result: RefCell::default(),
        }
    }

    /// An evaluator that records where each value came from.
    pub fn tracer(config: &'a Configuration, objects: &'a dyn Objects) -> Self {
        Self {
            purpose: Purpose::Origins,
            ..Self::new(config, objects)
        }
    }

    /// An evaluator that also tries validations and preconditions.
    pub fn checker(config: &'a Configuration, objects: &'a dyn Objects) -> Self {
        Self {
            purpose: Purpose::Checks,
            ..Self::new(config, objects)
        }
    }

    /// Evaluates the configuration with some declarations replaced.
    pub fn replacing(self, replacements: &'a Replacements) -> Self {
        let root = &self.config.root;
        Self {
            root: Rc::new(Scope::root(root, replacements.modules.get(&root.dir))),
            replacements: Some(replacements),
            ..self
        }
    }

    /// Takes the values that an edit cannot change from another evaluator.
    pub fn reusing(self, unaffected: &'a Unaffected<'_, '_>) -> Self {
        Self {
            unaffected: Some(unaffected),
            ..self
        }
    }

    /// Evaluates the whole configuration.
    pub fn run(&self) -> Evaluation {
        let _timer = tracing::info_span!("evaluate").entered();

        self.note_broken_file(&self.root);
        let nodes = self.config.graph().order().iter();
        let instances = nodes.flat_map(|node| self.visit(*node)).collect();

        Evaluation {
            instances,
            ..self.finish()
        }
    }

    /// What the visits so far have found, besides the instances that they returned.
    pub fn finish(&self) -> Evaluation {
        self.result.take()
    }

    /// Whether the visits so far leave it open if the configuration declares `address`.
    pub fn has_gap_at(&self, address: &Address) -> bool {
        let result = self.result.borrow();
        result.gaps.iter().any(|gap| gap.covers(address))
    }

    pub fn has_dependants(&self, node: NodeId) -> bool {
        self.config.graph().dependants(node).next().is_some()
    }

    pub fn root_variables(&self) -> BTreeMap<Str, Value> {
        let value = |name: &Str| (name.clone(), self.variable(&self.root, name).to_value());
        self.config.root.variables.keys().map(value).collect()
    }

    pub fn root_output(&self, name: &Str) -> Option<Value> {
        let is_declared = self.config.root.outputs.contains_key(name);
        is_declared.then(|| self.output(&self.root, name).to_value())
    }

    fn is_tracing(&self) -> bool {
        self.purpose == Purpose::Origins
    }
}
