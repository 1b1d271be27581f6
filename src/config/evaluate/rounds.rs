//! The instances of one block.

use std::sync::Arc;

use crate::config::lang::{Env, Val};
use crate::model::{InstanceKey, Unknown};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Repetition {
    Single,
    Count,
    ForEach,
}

/// One instance's key, and its `count` or `each` object under that name.
#[derive(Clone, Default)]
pub struct Round {
    pub key: Option<InstanceKey>,
    pub binding: Option<(&'static str, Val)>,
}

#[derive(Clone)]
pub struct Expansion {
    pub repetition: Repetition,
    /// In the order of their keys.
    pub rounds: Vec<Round>,
}

pub type Expanded = Result<Expansion, Arc<Unknown>>;

impl Round {
    pub fn bound<T>(&self, work: impl FnOnce(&Env) -> T) -> T {
        let empty = Env::default();
        work(
            &self
                .binding
                .as_ref()
                .map_or(empty, |(name, val)| empty.with(name, val)),
        )
    }
}

impl Expansion {
    pub fn position(&self, key: Option<&InstanceKey>) -> Option<usize> {
        self.rounds
            .binary_search_by(|round| round.key.as_ref().cmp(&key))
            .ok()
    }

    /// What a reference to the whole block sees, given one value for each round.
    pub fn gather(&self, mut values: impl Iterator<Item = Val>) -> Val {
        let names = self.rounds.iter().filter_map(|round| match &round.key {
            Some(InstanceKey::Name(name)) => Some(name.clone()),
            _ => None,
        });

        match self.repetition {
            Repetition::Single => values.next().unwrap_or_else(Val::null),
            Repetition::Count => Val::tuple(values),
            Repetition::ForEach => Val::object(names.zip(values)),
        }
    }
}
