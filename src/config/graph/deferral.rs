//! Which changes make Terraform put off reading a data source until the apply.
//!
//! It waits for the resources that it names itself. Behind a `depends_on` that names a module, or that stands in a module
//! call, it waits for everything upstream. So it does if it has a condition.

use std::collections::HashSet;

use super::{Graph, NodeId};
use crate::config::symbol::Symbol;
use crate::model::Address;

impl Graph {
    /// Those of the `changing` objects that the block `data` waits for. An instance of it overlooks those in other
    /// instances of its own module.
    pub fn awaited_among<'a>(
        &self,
        data: NodeId,
        changing: impl IntoIterator<Item = &'a Address>,
    ) -> Vec<&'a Address> {
        let mut changing = changing.into_iter().peekable();
        if changing.peek().is_none() {
            return Vec::new();
        }

        let awaited = self.awaited_nodes(data);
        let is_awaited = |address: &&Address| {
            let node = self.block_of(address).or_else(|| self.call_around(address));
            address.is_managed() && node.is_some_and(|node| awaited.contains(&node))
        };

        changing.filter(is_awaited).collect()
    }

    fn awaited_nodes(&self, data: NodeId) -> HashSet<NodeId> {
        if self.with_conditions.contains(&data) {
            return self.upstream(vec![data]);
        }

        let is_resource = |node: &NodeId| self.mode_of(*node).is_some();
        let own = self.named_in_depends_on(data);
        let mut transitive: Vec<NodeId> = own.filter(|node| !is_resource(node)).collect();

        let mut module = self.node(data).module;
        while let Some((caller, name)) = self.caller_of(module) {
            let instances = self.find(*caller, Symbol::instances_of_call(name));
            transitive.extend(
                instances
                    .into_iter()
                    .flat_map(|call| self.named_in_depends_on(call)),
            );
            module = *caller;
        }

        let mut awaited = self.upstream(transitive);
        awaited.extend(self.dependencies(data).filter(is_resource));
        awaited
    }

    fn named_in_depends_on(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        self.depends_on.get(&node).into_iter().flatten().copied()
    }

    /// An object whose block is gone still belongs to its module.
    fn call_around(&self, address: &Address) -> Option<NodeId> {
        let (caller, name) = self.caller_of(self.module_of(address)?)?;
        self.find(*caller, Symbol::Call(name.clone()))
    }
}
