//! Grows a configuration from a seed.
//!
//! Blocks refer to few others, and to near ones. A change then stops after some steps, and where it stops is what is tested.

use fastrand::Rng;

use super::kinds::{
    ARCHIVE, Kind, NULL_DATA, NULL_RESOURCE, RANDOM_ID, RANDOM_INTEGER, READ_FILE, REMOTE_STATE,
    REPLACED, UPDATED, WRITTEN_FILE,
};
use super::model::{
    Attribute, Block, Configuration, Expression, Id, Ignored, Module, Reference, Repetition,
    Trigger,
};

/// The root module has these several times over, and a called module has a sample of them.
const MIX: [Kind; 20] = [
    Kind::Variable,
    Kind::Local,
    Kind::Local,
    Kind::Local,
    Kind::Output,
    Kind::Call,
    Kind::Call,
    UPDATED,
    UPDATED,
    UPDATED,
    REPLACED,
    NULL_RESOURCE,
    RANDOM_ID,
    RANDOM_INTEGER,
    WRITTEN_FILE,
    NULL_DATA,
    NULL_DATA,
    READ_FILE,
    REMOTE_STATE,
    ARCHIVE,
];

const MIXES_IN_THE_ROOT: usize = 4;
const BLOCKS_IN_A_MODULE: usize = 5;

/// How many blocks back a reference reaches.
const REACH: usize = 4;

const WRAPPERS: [&str; 6] = [
    "upper(VALUE)",
    "md5(VALUE)",
    r#"try(VALUE, "failed")"#,
    // These two refer to a value, and stay the same when it changes. Only the first has to know it.
    r#"(length(VALUE) >= 0 ? "long" : "short")"#,
    r#"["fixed", VALUE][0]"#,
    r#"provider::time::rfc3339_parse("${2000 + length(VALUE) % 50}-03-01T00:00:00Z").weekday_name"#,
];

pub struct Generator {
    pub configuration: Configuration,
    pub rng: Rng,
    last_number: usize,
}

/// A place between two blocks of a module.
#[derive(Clone, Copy)]
pub struct Place {
    pub module: Module,
    /// The block that follows, or `None` at the end of all blocks.
    pub before: Option<Id>,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        let mut generator = Self {
            configuration: Configuration::default(),
            rng: Rng::with_seed(seed),
            last_number: 0,
        };
        generator.configuration.listed_keys = generator.keys();

        let mut kinds = MIX.repeat(MIXES_IN_THE_ROOT);
        generator.rng.shuffle(&mut kinds);

        let end = Place {
            module: None,
            before: None,
        };
        for kind in kinds {
            generator.add(kind, end);
        }

        generator.configuration.spread_sensitivity();
        generator
    }

    /// Adds a block, with all that belongs to it.
    pub fn add(&mut self, kind: Kind, place: Place) -> Id {
        let value = match kind {
            Kind::Variable | Kind::Call => self.literal(),
            _ => self.expression(place),
        };
        let id = self.insert(kind, value, place);

        if kind.has_instances() && self.one_in(4) {
            self.configuration.block_mut(id).repetition = self.repetition(place.module);
        }

        match kind {
            Kind::Resource(_) => self.finish_resource(id),
            Kind::Data(_) => self.finish_data_source(id, place),
            Kind::Call => self.finish_call(id, place),
            _ => self.configuration.block_mut(id).is_sensitive = self.one_in(5),
        }

        id
    }

    /// Adds a bare block.
    pub fn insert(&mut self, kind: Kind, value: Expression, place: Place) -> Id {
        let id = self.number();
        let position = self.position(place);

        let block = Block::new(id, place.module, kind, value);
        self.configuration.blocks.insert(position, block);
        id
    }

    fn finish_resource(&mut self, id: Id) {
        if self.one_in(4) {
            self.add_dependency(id);
        }
        if self.one_in(6) {
            self.add_trigger(id);
        }
        if self.one_in(10) {
            self.configuration.block_mut(id).lifecycle.ignore_changes = Some(self.ignored());
        }
    }

    fn finish_data_source(&mut self, id: Id, place: Place) {
        if self.one_in(2) {
            self.add_dependency(id);
        }
        self.configuration.block_mut(id).lifecycle.has_postcondition = self.one_in(3);

        self.add_witness(id, place);
    }

    /// A read is no action. What takes its result shows whether it was deferred.
    pub fn add_witness(&mut self, id: Id, place: Place) {
        let is_output = place.module.is_none() && self.rng.bool();
        let kind = if is_output { Kind::Output } else { UPDATED };

        self.insert(kind, Expression::reference(id, Attribute::Computed), place);
    }

    fn finish_call(&mut self, id: Id, place: Place) {
        if self.one_in(3) {
            self.add_dependency(id);
        }

        let inside = Place {
            module: Some(id),
            ..place
        };
        for _ in 0..2 {
            let value = self.expression(self.place_of(id));
            self.insert(Kind::Argument, value, inside);
        }

        // Modules nest two deep, and most of those that the root module calls have an inner one.
        let mut kinds: Vec<Kind> = (0..BLOCKS_IN_A_MODULE).map(|_| self.plain_kind()).collect();
        if place.module.is_none() && !self.one_in(3) {
            kinds[self.rng.usize(..BLOCKS_IN_A_MODULE)] = Kind::Call;
        }

        for kind in kinds.into_iter().chain([Kind::Output; 2]) {
            self.add(kind, inside);
        }
    }

    /// A local, resource or data source that fits in any module.
    pub fn plain_kind(&mut self) -> Kind {
        let mut kinds = MIX.to_vec();
        kinds.retain(|kind| !matches!(kind, Kind::Variable | Kind::Output | Kind::Call));
        kinds.retain(|kind| !kind.writes_a_file());

        self.rng.choice(kinds).unwrap()
    }

    /// The first block of a module has nothing to depend on.
    pub fn add_dependency(&mut self, id: Id) {
        let target = self.neighbour(id, Kind::has_instances);
        self.configuration.block_mut(id).depends_on.extend(target);
    }

    pub fn add_trigger(&mut self, id: Id) {
        let target = self.neighbour(id, Kind::is_resource);

        let trigger = target.map(|target| match self.rng.bool() {
            true => Trigger::Resource(target),
            false => Trigger::Attribute(target, self.attribute()),
        });

        let lifecycle = &mut self.configuration.block_mut(id).lifecycle;
        lifecycle.replace_triggered_by = trigger;
    }

    /// One of the blocks shortly before `id` in its module.
    fn neighbour(&mut self, id: Id, fits: fn(Kind) -> bool) -> Option<Id> {
        let place = self.place_of(id);
        self.near(place, |_, block| {
            block.module == place.module && fits(block.kind)
        })
    }

    fn near(&mut self, place: Place, fits: impl Fn(&Configuration, &Block) -> bool) -> Option<Id> {
        let earlier = &self.configuration.blocks[..self.position(place)];

        let candidates: Vec<Id> = earlier
            .iter()
            .rev()
            .filter(|block| fits(&self.configuration, block))
            .take(REACH)
            .map(|block| block.id)
            .collect();

        self.rng.choice(candidates)
    }

    pub fn expression(&mut self, place: Place) -> Expression {
        match self.rng.u8(..10) {
            0..=2 => self.literal(),
            3 => Expression::template(self.literal(), Expression::Key),
            4 => Expression::template(self.literal(), self.reference(place)),
            5 | 6 => {
                let wrapper = self.rng.choice(WRAPPERS).unwrap();
                Expression::Wrapped(wrapper, Box::new(self.reference(place)))
            }
            _ => self.reference(place),
        }
    }

    /// A literal where there is nothing yet to refer to.
    fn reference(&mut self, place: Place) -> Expression {
        let target = self.near(place, |configuration, block| match block.kind {
            Kind::Call => false,
            Kind::Output => block.module.is_some() && configuration.caller(block) == place.module,
            _ => block.module == place.module,
        });
        let Some(target) = target else {
            return self.literal();
        };

        Expression::Reference(Reference {
            target,
            attribute: self.attribute(),
            takes_all: self.rng.bool(),
        })
    }

    /// Mostly a configured one, with which a value stays known and only a dependency can defer a read.
    fn attribute(&mut self) -> Attribute {
        match self.one_in(3) {
            true => Attribute::Computed,
            false => Attribute::Configured,
        }
    }

    pub fn repetition(&mut self, module: Module) -> Repetition {
        match self.rng.u8(..5) {
            0 | 1 => Repetition::Count(self.rng.usize(1..=2)),
            2 if module.is_none() => Repetition::Listed,
            _ => Repetition::ForEach(self.keys()),
        }
    }

    pub fn keys(&mut self) -> Vec<&'static str> {
        let mut keys = vec!["a", "b", "c.d e"];
        self.rng.shuffle(&mut keys);

        keys.truncate(self.rng.usize(1..=2));
        keys
    }

    pub fn ignored(&mut self) -> Ignored {
        match self.one_in(3) {
            true => Ignored::All,
            false => Ignored::Argument,
        }
    }

    pub fn literal(&mut self) -> Expression {
        Expression::Literal(self.word())
    }

    /// One that has not been used.
    pub fn word(&mut self) -> String {
        format!("word{}", self.number())
    }

    pub fn number(&mut self) -> usize {
        self.last_number += 1;
        self.last_number
    }

    pub fn one_in(&mut self, times: u8) -> bool {
        self.rng.u8(..times) == 0
    }

    /// The place just before a block.
    pub fn place_of(&self, id: Id) -> Place {
        Place {
            module: self.configuration.block(id).module,
            before: Some(id),
        }
    }

    fn position(&self, place: Place) -> usize {
        match place.before {
            Some(id) => self.configuration.position(id),
            None => self.configuration.blocks.len(),
        }
    }
}
