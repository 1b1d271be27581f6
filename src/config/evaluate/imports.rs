//! What the root's `import` blocks bring into the state.

use std::collections::HashMap;

use super::Evaluator;
use crate::config::graph::NodeId;
use crate::config::lang::{Env, Kind};
use crate::config::refactoring::Endpoint;
use crate::config::syntax::{Block, Expr, Traverse};
use crate::model::{Address, Step, Value};

impl Evaluator<'_> {
    /// For each instance of one resource block that is to be imported: its id, or the object that is its identity.
    pub fn imports_into(&self, node: NodeId) -> HashMap<Address, Value> {
        let mut imports = HashMap::new();

        for position in self.config.graph().imports_into(node) {
            let block = &self.config.root.statements[*position];
            let Ok(expansion) = self.expand(&self.root, block) else {
                continue;
            };

            for round in &expansion.rounds {
                imports.extend(round.bound(|env| self.import(block, env)));
            }
        }

        imports
    }

    fn import(&self, block: &Block, env: &Env) -> Option<(Address, Value)> {
        let step = |step: &Traverse| match step {
            Traverse::Attr(name) => Some(Step::Attr(name.clone())),
            Traverse::Index(key) => self.key(key, env),
            Traverse::Splat(_) => None,
        };

        let address = Endpoint::read_with(block.body.value("to")?, step)?.address()?;
        let target = block.body.value("id").or(block.body.value("identity"))?;

        Some((address, self.value(&self.root, target, env).to_value()))
    }

    fn key(&self, expr: &Expr, env: &Env) -> Option<Step> {
        match self.value(&self.root, expr, env).kind {
            Kind::String(name) => Some(Step::Key(name)),
            Kind::Number(index) => Some(Step::Index(index.as_i64()?.try_into().ok()?)),
            _ => None,
        }
    }
}
