//! Lets the evaluation of an edit stop at the values that the edit cannot change.

use std::collections::HashSet;

use super::Evaluator;
use crate::config::graph::{ModuleId, NodeId};
use crate::config::lang::Val;
use crate::config::symbol::Symbol;
use crate::model::ModulePath;

/// All that lies outside some nodes, as an evaluator of the unedited configuration has it. That evaluator works each
/// value out at most once, however many edits are tried.
pub struct Unaffected<'e, 'a> {
    unedited: &'e Evaluator<'a>,
    affected: HashSet<NodeId>,
}

/// Hides the other evaluator's lifetime, which is longer than that of the edit.
pub(super) trait Values {
    /// `None` for a value that the edit may change.
    fn get(&self, module: ModuleId, path: &ModulePath, symbol: &Symbol) -> Option<Val>;
}

impl<'e, 'a> Unaffected<'e, 'a> {
    pub fn new(unedited: &'e Evaluator<'a>, affected: &[NodeId]) -> Self {
        Self {
            unedited,
            affected: affected.iter().copied().collect(),
        }
    }
}

impl Values for Unaffected<'_, '_> {
    fn get(&self, module: ModuleId, path: &ModulePath, symbol: &Symbol) -> Option<Val> {
        let unedited = self.unedited;
        let node = unedited.config.graph().find(module, symbol.clone())?;
        if self.affected.contains(&node) {
            return None;
        }

        let scope = unedited.scope_at(path)?;
        match symbol {
            Symbol::Variable(name) => Some(unedited.variable(&scope, name)),
            Symbol::Local(name) => unedited.local(&scope, name),
            Symbol::Output(name) => Some(unedited.output(&scope, name)),
            Symbol::Resource(name) => unedited.resource(&scope, name.clone()),
            Symbol::Call(name) => Some(unedited.whole_call(&scope, name)),
            Symbol::Validation(_) | Symbol::Provider(_) | Symbol::Instances(_) => None,
        }
    }
}
