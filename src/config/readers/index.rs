//! Every expression of a configuration, with the way from each up to its purpose and from each name to its uses.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::rc::Rc;

use super::place::{Place, encloses};
use crate::config::BlockId;
use crate::config::module::Module;
use crate::config::syntax::{Block, Expr, Span};
use crate::model::Str;

pub type NodeId = usize;

/// What gives names a meaning: a module, a repeated block or a loop.
pub type Namespace = usize;

/// A module, once for each block that calls it.
pub struct Scope<'a> {
    pub module: &'a Module,
    pub namespace: Namespace,
    /// The calling scope, and the place of this module's outputs in its namespace.
    pub caller: Option<(usize, Place)>,
    /// `module.a.module.b.`
    pub prefix: String,
}

pub struct Node<'a> {
    pub expr: &'a Expr,
    /// With this node's position among that one's children.
    pub parent: Option<(NodeId, usize)>,
    pub slot: usize,
    /// The nodes from this one up to `end` are its subtree.
    pub end: NodeId,
    /// Where a reference's name is found, or where a `for` binds its names.
    pub namespace: Namespace,
}

/// A whole expression, and what it is for.
pub struct Slot<'a> {
    pub root: NodeId,
    pub scope: usize,
    pub owner: Rc<str>,
    pub purpose: Purpose<'a>,
}

pub enum Purpose<'a> {
    Local(Str),
    /// A default, an assignment, or an argument of a call, for a variable of the given scope.
    Variable(usize, &'a Block),
    /// The second argument of `optional()` in a variable's type, and the place that it fills.
    OptionalDefault(&'a Block, Place),
    Output(Str),
    /// The `for_each` of a resource or a call.
    Instances(Namespace),
    /// The `for_each` of a `dynamic` block.
    Blocks {
        namespace: Namespace,
        iterator: Str,
        /// The resource, and the place in it of the blocks that are made.
        made: (BlockId, Place),
    },
    Argument(BlockId, Place),
    Validation,
    Other,
}

/// A resource block in one scope.
pub struct Declared {
    pub scope: usize,
    /// The place of its instances in the scope's namespace.
    pub place: Place,
    /// Where `self` is bound.
    pub namespace: Namespace,
}

#[derive(Default)]
pub struct Index<'a> {
    pub scopes: Vec<Scope<'a>>,
    pub nodes: Vec<Node<'a>>,
    pub slots: Vec<Slot<'a>>,
    pub resources: HashMap<BlockId, Vec<Declared>>,
    /// References, by their name and the constant steps that follow it.
    pub uses: BTreeMap<(Namespace, Vec<Str>), Vec<NodeId>>,
    /// What a block or a loop repeats over.
    pub collections: HashMap<Namespace, NodeId>,
    /// The calls that read a file.
    pub file_reads: Vec<NodeId>,
    pub names_workspace: bool,
    /// The expressions that give `var.x`, `local.x` or `module.x` a value, by scope.
    pub definitions: HashMap<(usize, &'static str, Str), Vec<NodeId>>,
    /// For each file and each scope that loads it, its nodes in the order of the text.
    pub files: HashMap<&'a Path, BTreeMap<usize, Vec<NodeId>>>,
    pub namespaces: usize,
}

impl Index<'_> {
    /// The innermost expression around `span`, in each scope that has one.
    pub fn nodes_around(&self, span: &Span) -> Vec<NodeId> {
        let range = |node: NodeId| &self.nodes[node].expr.span.range;
        let innermost = |nodes: &Vec<NodeId>| {
            let started = nodes.partition_point(|node| range(*node).start <= span.range.start);
            let last = nodes[..started].last().copied();

            std::iter::successors(last, |node| Some(self.nodes[*node].parent?.0))
                .find(|node| encloses(range(*node), &span.range))
        };

        let scopes = self.files.get(&*span.source.path).into_iter();
        scopes
            .flat_map(BTreeMap::values)
            .filter_map(innermost)
            .collect()
    }

    /// Whether it is a part of a value that others can refer to by name.
    pub fn is_named(&self, node: NodeId) -> bool {
        matches!(
            self.slots[self.nodes[node].slot].purpose,
            Purpose::Local(_) | Purpose::Variable(..) | Purpose::OptionalDefault(..)
        )
    }
}
