//! A configuration as data.
//!
//! Three rules keep it valid. Every value is a string. A block refers only to blocks before it, so there is no cycle.
//! The keys of `count` and `for_each` are always known while planning.

use super::kinds::Kind;

/// Stays with a block when it is renamed or moved.
pub type Id = usize;

/// The call of a module, or `None` for the root module.
pub type Module = Option<Id>;

#[derive(Default)]
pub struct Configuration {
    /// Of all modules. A call is followed by its module's arguments, and then by the rest of its module.
    pub blocks: Vec<Block>,
    pub statements: Vec<Statement>,
    /// The content of `keys.txt`.
    pub listed_keys: Vec<&'static str>,
}

pub struct Block {
    pub id: Id,
    pub module: Module,
    pub kind: Kind,
    pub name: String,
    pub value: Expression,
    pub repetition: Repetition,
    pub depends_on: Vec<Id>,
    pub lifecycle: Lifecycle,
    pub is_sensitive: bool,
    /// Whether a sensitive value has ever reached it. The state may remember one that the configuration has lost.
    pub may_be_sensitive: bool,
    /// What a data source finds in the file that it reads.
    pub file_content: String,
}

#[derive(Clone, Default, PartialEq)]
pub enum Repetition {
    #[default]
    Single,
    Count(usize),
    ForEach(Vec<&'static str>),
    /// Over the keys that a data source reads from `keys.txt`. Only in the root module, where nothing defers that read.
    Listed,
}

#[derive(Default)]
pub struct Lifecycle {
    pub ignore_changes: Option<Ignored>,
    pub replace_triggered_by: Option<Trigger>,
    pub create_before_destroy: bool,
    pub has_postcondition: bool,
}

#[derive(Clone, Copy)]
pub enum Ignored {
    Argument,
    All,
}

#[derive(Clone, Copy)]
pub enum Trigger {
    Resource(Id),
    Attribute(Id, Attribute),
}

#[derive(Clone)]
pub enum Expression {
    Literal(String),
    Reference(Reference),
    /// `each.key` or `count.index`.
    Key,
    /// A call that gives another result each time.
    Unstable(&'static str),
    /// HCL with `VALUE` where the inner expression goes.
    Wrapped(&'static str, Box<Expression>),
    Template(Box<Expression>, Box<Expression>),
}

#[derive(Clone, Copy)]
pub struct Reference {
    pub target: Id,
    pub attribute: Attribute,
    /// Of a repeated block: all instances joined, or else the first alone.
    pub takes_all: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Attribute {
    /// One that the configuration sets, which a plan knows even as the object changes.
    Configured,
    Computed,
}

/// A `moved`, `removed` or `import` block.
pub struct Statement {
    pub module: Module,
    pub text: String,
    /// The blocks that it names. They keep their address and lifecycle for as long as it stands.
    pub pins: Vec<Id>,
}

impl Configuration {
    pub fn position(&self, id: Id) -> usize {
        self.blocks.iter().position(|block| block.id == id).unwrap()
    }

    pub fn block(&self, id: Id) -> &Block {
        &self.blocks[self.position(id)]
    }

    pub fn block_mut(&mut self, id: Id) -> &mut Block {
        let position = self.position(id);
        &mut self.blocks[position]
    }

    pub fn blocks_in(&self, module: Module) -> impl Iterator<Item = &Block> {
        self.blocks
            .iter()
            .filter(move |block| block.module == module)
    }

    /// The module of the call that `block` is in.
    pub fn caller(&self, block: &Block) -> Module {
        self.block(block.module.unwrap()).module
    }

    pub fn is_pinned(&self, id: Id) -> bool {
        self.statements
            .iter()
            .any(|statement| statement.pins.contains(&id))
    }

    /// What follows the address of the block's first instance, if it has one.
    pub fn first_index(&self, block: &Block) -> Option<String> {
        let first_key = |keys: &[&str]| keys.first().map(|key| format!("[{key:?}]"));

        match &block.repetition {
            Repetition::Single => Some(String::new()),
            Repetition::Count(0) => None,
            Repetition::Count(_) => Some("[0]".into()),
            Repetition::ForEach(keys) => first_key(keys),
            Repetition::Listed => first_key(&self.listed_keys),
        }
    }

    /// Removes a block, the module that it calls, and every mention of them.
    pub fn remove(&mut self, id: Id) {
        let inner: Vec<Id> = self.blocks_in(Some(id)).map(|block| block.id).collect();
        for inner_id in inner {
            self.remove(inner_id);
        }

        self.blocks.retain(|block| block.id != id);
        self.statements
            .retain(|statement| statement.module != Some(id) && !statement.pins.contains(&id));

        self.replace_references(id, |_| Expression::Literal("gone".into()));
        self.drop_triggers_on(id);
        for block in &mut self.blocks {
            block.depends_on.retain(|target| *target != id);
        }
    }

    pub fn replace_references(&mut self, target: Id, new: impl Fn(Reference) -> Expression) {
        for block in &mut self.blocks {
            for leaf in block.value.leaves_mut() {
                if let Expression::Reference(reference) = leaf
                    && reference.target == target
                {
                    *leaf = new(*reference);
                }
            }
        }
    }

    pub fn drop_triggers_on(&mut self, target: Id) {
        for block in &mut self.blocks {
            let trigger = &mut block.lifecycle.replace_triggered_by;
            trigger.take_if(|trigger| trigger.target() == target);
        }
    }

    pub fn spread_sensitivity(&mut self) {
        let mut reached = Vec::new();

        for block in &mut self.blocks {
            let takes_sensitive = block.value.leaves_mut().iter().any(|leaf| {
                matches!(leaf, Expression::Reference(reference) if reached.contains(&reference.target))
            });

            block.may_be_sensitive |= block.is_sensitive || takes_sensitive;
            if block.may_be_sensitive {
                reached.push(block.id);
            }
        }
    }
}

impl Block {
    pub fn new(id: Id, module: Module, kind: Kind, value: Expression) -> Self {
        Self {
            id,
            module,
            kind,
            name: format!("b{id}"),
            value,
            repetition: Repetition::Single,
            depends_on: Vec::new(),
            lifecycle: Lifecycle::default(),
            is_sensitive: false,
            may_be_sensitive: false,
            file_content: "first".into(),
        }
    }

    /// Within its module.
    pub fn address(&self) -> String {
        format!("{}.{}", self.kind.prefix(), self.name)
    }
}

impl Trigger {
    pub fn target(self) -> Id {
        match self {
            Self::Resource(target) | Self::Attribute(target, _) => target,
        }
    }
}

impl Expression {
    pub fn reference(target: Id, attribute: Attribute) -> Self {
        Self::Reference(Reference {
            target,
            attribute,
            takes_all: true,
        })
    }

    pub fn template(left: Self, right: Self) -> Self {
        Self::Template(Box::new(left), Box::new(right))
    }

    pub fn has_literal(&self) -> bool {
        match self {
            Self::Literal(_) => true,
            Self::Wrapped(_, inner) => inner.has_literal(),
            Self::Template(left, right) => left.has_literal() || right.has_literal(),
            _ => false,
        }
    }

    pub fn leaves_mut(&mut self) -> Vec<&mut Self> {
        match self {
            Self::Wrapped(_, inner) => inner.leaves_mut(),
            Self::Template(left, right) => {
                let mut leaves = left.leaves_mut();
                leaves.extend(right.leaves_mut());
                leaves
            }
            leaf => vec![leaf],
        }
    }
}
