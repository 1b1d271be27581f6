//! One instance of a module, and what has been worked out in it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use super::rounds::{Expanded, Expansion, Round};
use crate::config::Resource;
use crate::config::graph::ModuleId;
use crate::config::lang::{Invariants, Val};
use crate::config::module::Module;
use crate::config::symbol::{ProviderName, Symbol};
use crate::config::syntax::{Attribute, Block};
use crate::model::{ModulePath, ProviderConfig, ResourceName, Unknown};

pub struct Scope<'a> {
    pub id: ModuleId,
    /// Says what is declared. Take a declaration itself through the methods below, since an edit may replace it.
    pub module: &'a Module,
    pub replacements: Option<&'a Module>,
    pub path: ModulePath,
    pub caller: Option<Caller<'a>>,
    pub memory: Memory,
}

#[derive(Default)]
pub struct Memory {
    pub values: RefCell<HashMap<Symbol, Val>>,
    pub expansions: RefCell<HashMap<Symbol, Rc<Expanded>>>,
    pub providers: RefCell<HashMap<ProviderName, Arc<ProviderConfig>>>,
    pub invariants: Invariants,
}

pub struct Caller<'a> {
    pub scope: Rc<Scope<'a>>,
    /// The `module` block.
    pub block: &'a Block,
    pub round: Round,
}

/// The instances of a module call, one scope for each round.
pub type Children<'a> = Result<(Expansion, Vec<Rc<Scope<'a>>>), Arc<Unknown>>;

impl<'a> Scope<'a> {
    pub fn root(module: &'a Module, replacements: Option<&'a Module>) -> Self {
        Self {
            id: ModuleId::ROOT,
            module,
            replacements,
            path: ModulePath::default(),
            caller: None,
            memory: Memory::default(),
        }
    }

    fn declared<T>(&self, find: impl Fn(&'a Module) -> Option<&'a T>) -> Option<&'a T> {
        self.replacements
            .and_then(&find)
            .or_else(|| find(self.module))
    }

    pub fn local(&self, name: &str) -> Option<&'a Attribute> {
        self.declared(|module| module.locals.get(name))
    }

    pub fn resource(&self, name: &ResourceName) -> Option<&'a Arc<Resource>> {
        self.declared(|module| module.resources.get(name))
    }

    pub fn provider(&self, name: &ProviderName) -> Option<&'a Block> {
        self.declared(|module| module.providers.get(name))
    }

    pub fn variable(&self, name: &str) -> &'a Block {
        let block = self.declared(|module| module.variables.get(name));
        block.expect("a declared variable")
    }

    pub fn output(&self, name: &str) -> &'a Block {
        let block = self.declared(|module| module.outputs.get(name));
        block.expect("a declared output")
    }

    pub fn call(&self, name: &str) -> &'a Block {
        let call = self.declared(|module| module.calls.get(name));
        &call.expect("a declared module call").block
    }
}
