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

    /// All that feeds those arguments of provider blocks whose names pass `test`.
    pub fn behind_settings(&self, test: impl Fn(&str) -> bool) -> HashSet<NodeId> {
        let settings = self.settings.iter().filter(|(name, _)| test(name));
        let first = settings.map(|(_, node)| *node).collect();

        reached(first, |node| {
            let is_passed = move |source: &NodeId| {
                let is_provider = matches!(self.node(*source).symbol, Symbol::Provider(_));
                !is_provider && self.passes_values_on(node) && self.reads(node, *source)
            };

            self.dependencies(node).filter(is_passed)
        })
    }

    fn passes_values_on(&self, node: NodeId) -> bool {
        self.mode_of(node) != Some(Mode::Managed)
    }

    /// Whether an edge carries a value. The others only keep the order.
    fn reads(&self, reader: NodeId, source: NodeId) -> bool {
        match (&self.node(reader).symbol, &self.node(source).symbol) {
            (_, Symbol::Instances(_)) => false,
            (Symbol::Call(_), source) => matches!(source, Symbol::Output(_)),
            _ => true,
        }
    }
}
