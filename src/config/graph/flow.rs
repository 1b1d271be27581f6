//! Follows a value through variables, locals, outputs and data sources. A managed resource ends the way.

use std::collections::HashSet;

use super::{Graph, NodeId, reached};
use crate::config::symbol::Symbol;
use crate::model::Mode;

impl Graph {
    /// All that reads a value of `sources`. One of those is itself among the readers only if it reads another.
    pub fn readers(&self, sources: impl IntoIterator<Item = NodeId>) -> HashSet<NodeId> {
        let readers_of = |source: NodeId| {
            let dependants = self.dependants(source);
            dependants.filter(move |reader| self.reads(*reader, source))
        };

        let first = sources.into_iter().flat_map(readers_of).collect();
        reached(first, |node| {
            let passes_on = self.passes_values_on(node);
            readers_of(node).filter(move |_| passes_on)
        })
    }

    /// All that may feed a provider block.
    pub fn behind_providers(&self) -> HashSet<NodeId> {
        let is_provider = |node: &NodeId| matches!(self.node(*node).symbol, Symbol::Provider(_));
        let providers = self.order.iter().copied().filter(is_provider).collect();

        reached(providers, |node| {
            let is_read =
                move |source: &NodeId| self.passes_values_on(node) && self.reads(node, *source);
            self.dependencies(node).filter(is_read)
        })
    }

    fn passes_values_on(&self, node: NodeId) -> bool {
        self.mode_of(node) != Some(Mode::Managed)
    }

    /// Whether an edge carries a value. The others only keep the order.
    fn reads(&self, reader: NodeId, source: NodeId) -> bool {
        let is_whole_call = matches!(self.node(reader).symbol, Symbol::Call(_));
        let is_output = matches!(self.node(source).symbol, Symbol::Output(_));

        (is_output || !is_whole_call) && !self.order_only.contains(&(reader, source))
    }
}
