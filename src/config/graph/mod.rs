//! What depends on what. Evaluating, planning and proving are walks over this one graph.
//!
//! As in Terraform, a node is a declaration with all of its instances, and an edge is a reference. An edge counts whether
//! or not an evaluation follows it, so the order still holds once a plan or an edit has changed some values.

mod deferral;
mod edges;
mod flow;
mod references;
mod walk;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use petgraph::Direction;
use petgraph::graph::DiGraph;
use petgraph::visit::DfsPostOrder;

use super::file_names::FilePattern;
use super::module::Module;
use super::symbol::Symbol;
use crate::model::{Address, Mode, Str};

pub type NodeId = petgraph::graph::NodeIndex;

/// The root module, or one module call with all of its instances.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ModuleId(usize);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub module: ModuleId,
    pub symbol: Symbol,
}

#[derive(Default)]
pub struct Graph {
    /// An edge leads from a node to one that it depends on.
    nodes: DiGraph<Node, ()>,
    ids: HashMap<Node, NodeId>,
    modules: Modules,
    file_readers: Vec<(NodeId, FilePattern)>,
    /// For a data source or the instances of a module call: what its `depends_on` names.
    depends_on: HashMap<NodeId, Vec<NodeId>>,
    /// The data sources that have a precondition or a postcondition.
    with_conditions: HashSet<NodeId>,
    /// The edges that carry no value, as those of `depends_on` and of conditions.
    order_only: HashSet<(NodeId, NodeId)>,
    /// For a resource: the positions of its `import` blocks among the root's statements.
    imports: HashMap<NodeId, Vec<usize>>,
    /// Each node comes after those that it depends on, unless they form a cycle.
    order: Vec<NodeId>,
    /// For each node, its position in `order`.
    ranks: Vec<usize>,
}

#[derive(Default)]
struct Modules {
    /// By id: the calling module, and the name of the call.
    callers: Vec<Option<(ModuleId, Str)>>,
    by_call: HashMap<(ModuleId, Str), ModuleId>,
    by_dir: HashMap<PathBuf, Vec<ModuleId>>,
}

impl ModuleId {
    pub const ROOT: Self = Self(0);
}

impl Graph {
    pub(super) fn new(root: &Module) -> Self {
        let _timer = tracing::info_span!("graph").entered();

        let mut graph = Self::default();
        graph.add_root(root);
        graph.sort();
        graph
    }

    fn sort(&mut self) {
        let mut search = DfsPostOrder::empty(&self.nodes);
        for start in self.nodes.node_indices() {
            search.move_to(start);
            while let Some(node) = search.next(&self.nodes) {
                self.order.push(node);
            }
        }

        self.ranks = vec![0; self.order.len()];
        for (rank, node) in self.order.iter().enumerate() {
            self.ranks[node.index()] = rank;
        }
    }

    pub fn order(&self) -> &[NodeId] {
        &self.order
    }

    /// The block that declares the object or root output at `address`.
    pub fn block_of(&self, address: &Address) -> Option<NodeId> {
        let symbol = if address.is_output() {
            Symbol::Output(address.resource.name.clone())
        } else {
            Symbol::Resource(address.resource.clone())
        };

        self.find(self.module_of(address)?, symbol)
    }

    fn module_of(&self, address: &Address) -> Option<ModuleId> {
        let mut steps = address.module.steps().iter();
        steps.try_fold(ModuleId::ROOT, |module, step| {
            self.called(module, &step.name)
        })
    }

    /// A node's position in [`Self::order`].
    pub fn rank(&self, node: NodeId) -> usize {
        self.ranks[node.index()]
    }

    /// `None` unless the node is a resource, data source or ephemeral resource.
    pub fn mode_of(&self, node: NodeId) -> Option<Mode> {
        match &self.nodes[node].symbol {
            Symbol::Resource(resource) => Some(resource.mode),
            _ => None,
        }
    }

    pub(super) fn imports_into(&self, node: NodeId) -> &[usize] {
        self.imports.get(&node).map_or(&[], Vec::as_slice)
    }

    pub fn validations(&self) -> impl Iterator<Item = NodeId> {
        let is_validation =
            |node: &NodeId| matches!(self.nodes[*node].symbol, Symbol::Validation(_));
        self.order.iter().copied().filter(is_validation)
    }

    pub(super) fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id]
    }

    pub(super) fn find(&self, module: ModuleId, symbol: Symbol) -> Option<NodeId> {
        self.ids.get(&Node { module, symbol }).copied()
    }

    /// `None` if the module did not load.
    pub(super) fn called(&self, caller: ModuleId, name: &Str) -> Option<ModuleId> {
        self.modules.by_call.get(&(caller, name.clone())).copied()
    }

    pub(super) fn caller_of(&self, module: ModuleId) -> Option<&(ModuleId, Str)> {
        self.modules.callers[module.0].as_ref()
    }

    pub(super) fn modules_in(&self, dir: &Path) -> &[ModuleId] {
        self.modules.by_dir.get(dir).map_or(&[], Vec::as_slice)
    }

    pub fn reads_files(&self) -> bool {
        !self.file_readers.is_empty()
    }

    /// The nodes that call a function which may read `file`.
    pub(super) fn readers_of(&self, file: &Path) -> impl Iterator<Item = NodeId> {
        let readers = self.file_readers.iter();
        readers
            .filter(|(_, pattern)| pattern.fits(file))
            .map(|(node, _)| *node)
    }

    pub(super) fn dependants(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        self.nodes.neighbors_directed(node, Direction::Incoming)
    }

    fn dependencies(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        self.nodes.neighbors(node)
    }

    /// `changed` and all that depends on it, in order. The cost does not grow with the rest of the graph.
    pub fn downstream(&self, changed: Vec<NodeId>) -> Vec<NodeId> {
        let mut ordered = Vec::from_iter(reached(changed, |node| self.dependants(node)));
        ordered.sort_unstable_by_key(|node| self.rank(*node));
        ordered
    }

    /// All that `nodes` depend on. One of them is among those only if another depends on it.
    pub fn strictly_upstream(&self, nodes: impl IntoIterator<Item = NodeId>) -> HashSet<NodeId> {
        let first = nodes.into_iter().flat_map(|node| self.dependencies(node));
        self.upstream(first.collect())
    }

    /// `nodes` and all that they depend on.
    pub fn upstream(&self, nodes: Vec<NodeId>) -> HashSet<NodeId> {
        reached(nodes, |node| self.dependencies(node))
    }
}

/// `start`, and all that `next` leads to from there.
fn reached<Next: IntoIterator<Item = NodeId>>(
    start: Vec<NodeId>,
    next: impl Fn(NodeId) -> Next,
) -> HashSet<NodeId> {
    let mut reached: HashSet<NodeId> = start.iter().copied().collect();
    let mut open = start;
    while let Some(node) = open.pop() {
        open.extend(
            next(node)
                .into_iter()
                .filter(|other| reached.insert(*other)),
        );
    }

    reached
}

#[cfg(test)]
mod tests;
