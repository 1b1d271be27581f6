//! A `resource`, `data` or `ephemeral` block.

use super::syntax::{Attribute, Block, Expr, ExprKind, Span, Traverse};
use crate::model::{Address, InstanceKey, Mode, ModulePath, Path, ResourceName, Step};

/// Arguments and blocks that belong to the language, not to the provider.
pub(super) const META_ARGUMENTS: [&str; 7] = [
    "count",
    "for_each",
    "provider",
    "depends_on",
    "lifecycle",
    "provisioner",
    "connection",
];

#[derive(Debug)]
pub struct Resource {
    /// With its overrides merged in. The block's own span is the base definition's.
    pub block: Block,
    pub ignored: Ignored,
}

/// Tells the blocks of one loaded configuration apart. It is the same in every call of a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockId {
    file: usize,
    offset: usize,
}

/// `lifecycle.ignore_changes`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ignored {
    All,
    Paths(Vec<Path>),
}

/// An entry of `lifecycle.replace_triggered_by`.
pub struct Trigger {
    pub resource: ResourceName,
    /// `None` for any instance.
    pub key: Option<InstanceKey>,
    /// Empty for any change.
    pub path: Path,
}

impl Trigger {
    /// `own` is the key of the instance that has this trigger.
    fn read(expr: &Expr, own: Option<&InstanceKey>) -> Option<Self> {
        let ExprKind::Reference(type_name, steps) = &expr.kind else {
            return None;
        };

        let [Traverse::Attr(name), steps @ ..] = steps.as_slice() else {
            return None;
        };

        let (key, steps) = match (steps, steps.first().and_then(constant_step)) {
            ([_, rest @ ..], Some(Step::Index(index))) => (Some(InstanceKey::Index(index)), rest),
            ([_, rest @ ..], Some(Step::Key(key))) => (Some(InstanceKey::Name(key)), rest),
            // Only `count.index` and `each.key` may stand here.
            ([Traverse::Index(_), rest @ ..], None) => (own.cloned(), rest),
            _ => (None, steps),
        };

        let resource = ResourceName {
            mode: Mode::Managed,
            type_name: type_name.clone(),
            name: name.clone(),
        };

        Some(Self {
            resource,
            key,
            path: steps.iter().map_while(constant_step).collect(),
        })
    }

    /// `module` is that of the instance that has this trigger.
    pub fn names(&self, other: &Address, module: &ModulePath) -> bool {
        let is_of_block = other.module == *module && other.resource == self.resource;
        is_of_block && (self.key.is_none() || self.key == other.key)
    }
}

impl Ignored {
    pub fn covers(&self, path: &Path) -> bool {
        match self {
            Self::All => true,
            Self::Paths(paths) => paths.iter().any(|ignored| path.starts_with(ignored)),
        }
    }

    /// The paths within one top-level attribute.
    pub fn under(&self, attribute: &str) -> Vec<Path> {
        match self {
            Self::All => vec![Path::attr(attribute)],
            Self::Paths(paths) => paths
                .iter()
                .filter(|path| path.root().is_some_and(|root| &**root == attribute))
                .cloned()
                .collect(),
        }
    }
}

impl Resource {
    pub(super) fn new(block: Block) -> Self {
        let mut resource = Self {
            block,
            ignored: Ignored::Paths(Vec::new()),
        };

        if let Some(attribute) = resource.ignore_changes() {
            resource.ignored = match &attribute.value.kind {
                ExprKind::Tuple(items) => {
                    Ignored::Paths(items.iter().filter_map(relative_path).collect())
                }
                _ => Ignored::All,
            };
        }

        resource
    }

    pub fn id(&self) -> BlockId {
        BlockId {
            file: std::sync::Arc::as_ptr(&self.block.span.source).addr(),
            offset: self.block.span.range.start,
        }
    }

    pub fn lifecycle(&self) -> Option<&Block> {
        self.block.body.blocks_of("lifecycle").next()
    }

    /// The definition that wins, which may lie in an override file.
    pub fn ignore_changes(&self) -> Option<&Attribute> {
        self.lifecycle()?.body.attribute("ignore_changes")
    }

    /// What replaces the instance that has the key `own`.
    pub fn triggers(&self, own: Option<&InstanceKey>) -> impl Iterator<Item = Trigger> {
        let listed = self
            .lifecycle()
            .into_iter()
            .flat_map(|lifecycle| lifecycle.body.list("replace_triggered_by"));

        listed.filter_map(move |expr| Trigger::read(expr, own))
    }

    /// The innermost attribute or block on the way to `path`, or else the resource block.
    pub fn span_of(&self, path: &Path) -> &Span {
        let (block, rest) = self.block_at(path);
        let Some(name) = rest.first().and_then(Step::name) else {
            return &block.span;
        };

        if let Some(attribute) = block.body.attribute(name) {
            return &attribute.span;
        }

        let mut blocks = block.body.blocks.iter();
        let nested = blocks.find(|nested| nested.effective_kind() == name);
        &nested.unwrap_or(block).span
    }

    /// The innermost block on the way to `path`, and the steps that remain. For a `dynamic` block, its `content`.
    pub fn block_at<'p>(&self, path: &'p Path) -> (&Block, &'p [Step]) {
        let mut block = &self.block;
        let mut rest = path.steps();
        while let [step, Step::Index(index), after @ ..] = rest {
            let Some(nested) = nested_block(block, step, *index) else {
                break;
            };
            block = nested;
            rest = after;
        }

        (block, rest)
    }
}

/// The block within `parent` that yields element `index` of the kind that `kind` names.
fn nested_block<'b>(parent: &'b Block, kind: &Step, index: usize) -> Option<&'b Block> {
    let kind = kind.name()?;
    let blocks = parent.body.blocks.iter();
    let of_kind: Vec<&Block> = blocks
        .filter(|block| block.effective_kind() == kind)
        .collect();
    let is_dynamic = |block: &Block| &*block.kind == "dynamic";

    if let [only] = of_kind[..]
        && is_dynamic(only)
    {
        return only.body.blocks_of("content").next();
    }

    // After a dynamic block, an index no longer tells which block it came from.
    let mut up_to_index = of_kind.iter().take(index.saturating_add(1));
    if up_to_index.any(|block| is_dynamic(block)) {
        return None;
    }

    of_kind.get(index).copied()
}

/// The steps of `name.attr[0]["key"]`. Old configurations put it in quotes.
fn relative_path(expr: &Expr) -> Option<Path> {
    let (root, steps) = match &expr.kind {
        ExprKind::Reference(root, steps) => (root, steps),
        ExprKind::String(quoted) => return quoted.parse().ok(),
        _ => return None,
    };

    std::iter::once(Some(Step::Attr(root.clone())))
        .chain(steps.iter().map(constant_step))
        .collect()
}

/// A step that needs no evaluation.
pub(super) fn constant_step(step: &Traverse) -> Option<Step> {
    match step {
        Traverse::Attr(name) => Some(Step::Attr(name.clone())),
        Traverse::Index(expr) => match &expr.kind {
            ExprKind::String(key) => Some(Step::Key(key.clone())),
            ExprKind::Number(index) => Some(Step::Index(index.as_i64()?.try_into().ok()?)),
            _ => None,
        },
        _ => None,
    }
}
