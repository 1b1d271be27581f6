//! The state versions that hold what a commit changed, and so were written by an apply.

use std::collections::{HashMap, HashSet};

use super::changes::{Change, Edits};
use super::commits::Commits;
use super::states::States;
use crate::diagnose::timeline::{Commit, Moment, Witness};
use crate::model::{Address, ModuleStep, Str};

/// By the age of the version.
pub struct Witnesses(Vec<Testimony>);

/// What one version shows. A commit goes by its age, and where there are several, the latest counts.
#[derive(Default)]
pub struct Testimony {
    pub latest: Option<(usize, Witness)>,
    /// The objects that it brought up to a commit.
    edited: HashSet<Address>,
    /// What those depend on: a block, within the module instance that the two share. Only a commit that was made before
    /// the version was written counts here, since a merge brings in edits that were applied from another branch.
    reached: HashMap<(Str, Vec<ModuleStep>), usize>,
}

impl Witnesses {
    /// `changes` are those of each version, by age.
    pub fn new(changes: &[Vec<Change>], edits: &Edits, states: &States, commits: &Commits) -> Self {
        let of_version = |(age, changes): (usize, &Vec<Change>)| {
            let mut testimony = Testimony::default();
            for change in changes {
                if let Some(commit) = edits.commit_in(change) {
                    testimony.add(
                        change,
                        (commit, commits.commit(commit)),
                        states.written(age),
                    );
                }
            }

            testimony
        };

        Self(changes.iter().enumerate().map(of_version).collect())
    }

    pub fn by_age(&self) -> impl Iterator<Item = (usize, &Testimony)> {
        self.0.iter().enumerate()
    }
}

impl Testimony {
    fn add(&mut self, change: &Change, (age, commit): (usize, Commit), written: Option<Moment>) {
        let object = &change.object;
        self.edited.insert(object.address.clone());

        if written.is_some_and(|written| commit.precedes(written)) {
            for block in object.wire.dependencies.iter().flatten() {
                let shared = shared_modules(&object.address, block);
                let known = self.reached.entry((block.clone(), shared)).or_insert(age);
                *known = age.min(*known);
            }
        }

        if self.latest.as_ref().is_none_or(|(latest, _)| age < *latest) {
            let witness = Witness {
                written,
                commit: commit.id,
                object: object.address.clone(),
            };
            self.latest = Some((age, witness));
        }
    }

    pub fn edits(&self, address: &Address) -> bool {
        self.edited.contains(address)
    }

    /// Whether it brought a dependant of `address` up to a commit that is no older than `oldest`.
    pub fn reaches(&self, address: &Address, oldest: usize) -> bool {
        let block = Str::from(address.block_name());
        let steps = address.module.steps();

        (0..=steps.len()).any(|depth| {
            let commit = self.reached.get(&(block.clone(), steps[..depth].to_vec()));
            commit.is_some_and(|commit| *commit <= oldest)
        })
    }
}

/// The module instances around `address` whose calls also lie around `block`.
fn shared_modules(address: &Address, block: &str) -> Vec<ModuleStep> {
    let mut rest = block;
    let is_shared = |step: &&ModuleStep| {
        let within = rest.strip_prefix(&format!("module.{}.", step.name));
        rest = within.unwrap_or(rest);
        within.is_some()
    };

    let steps = address.module.steps().iter();
    steps.take_while(is_shared).cloned().collect()
}
