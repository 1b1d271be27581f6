//! Accounts for everyone who reads what an edit changes, in whichever workspace.
//!
//! A reader is accounted for if it is the very argument whose finding the edit ends, and gets the value as it is.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use super::proof::{Effect, Outcome, Target};
use super::rejection::{Rejection, also_read};
use super::{Case, Draft, Edit, Trials};
use crate::config::{BlockId, Reader, Readers, Reading};
use crate::diagnose::Finding;
use crate::model::Str;

/// The places of some findings, by resource block and without indexes.
#[derive(Default)]
pub struct Places(HashMap<BlockId, BTreeSet<Vec<Str>>>);

/// Those who read one edit.
#[derive(Default)]
pub struct Readership {
    /// The arguments that get the edited text.
    arguments: Vec<Reader>,
    dependants: Vec<Dependants>,
    /// The first who may read it, and of whom no more can be known.
    unseen: Option<Reader>,
    is_validated: bool,
}

/// Those who refer to an attribute that is being fixed.
struct Dependants {
    readers: Rc<[Reader]>,
    /// The state has the attribute's live value already.
    is_stored: bool,
}

impl Dependants {
    fn first_affected(&self, outcome: &Outcome) -> Option<&Reader> {
        self.readers.iter().find(|reader| match &reader.reading {
            // An output holds what the last apply stored.
            Reading::Output => !self.is_stored,
            Reading::Argument(block, names) => names
                .first()
                .is_none_or(|name| !outcome.brought_to_live.contains(&(*block, name.clone()))),
            _ => true,
        })
    }
}

impl Places {
    pub fn of<'a>(findings: impl Iterator<Item = (&'a Case, &'a Finding)>) -> Self {
        let mut places = Self::default();
        for (case, finding) in findings {
            if let Some(block) = case.block() {
                let names = finding.path().names().cloned().collect();
                places.0.entry(block).or_default().insert(names);
            }
        }

        places
    }

    /// Whether one of them lies at, within or around the argument that `reader` is.
    fn covers(&self, reader: &Reader) -> bool {
        let Reading::Argument(block, names) = &reader.reading else {
            return false;
        };

        let Some(places) = self.0.get(block) else {
            return false;
        };

        let is_around = (1..names.len()).any(|length| places.contains(&names[..length]));
        let next = places.range(names.clone()..).next();
        is_around || next.is_some_and(|place| place.starts_with(names))
    }
}

impl Readership {
    /// `faulty` holds every finding. A reader that is none of those rules the edit out before it is tried.
    pub fn of(
        draft: &Draft,
        targets: &[Target],
        cases: &[Case],
        faulty: &Places,
        trials: &dyn Trials,
    ) -> Result<Self, Rejection> {
        let readers = trials.readers();
        let partners = draft.intent.partners.iter();
        let own_blocks: HashSet<_> = partners
            .filter_map(|address| Case::position(cases, address))
            .chain(targets.iter().map(|target| target.case))
            .filter_map(|case| cases[case].block())
            .collect();

        let is_touched = |reader: &Reader| match &reader.reading {
            Reading::Argument(block, names) if own_blocks.contains(block) => names
                .first()
                .is_some_and(|name| draft.intent.touches.contains(name)),
            _ => false,
        };

        let mut readership = Self::default();

        let mut edits: Vec<&Edit> = draft.edits.iter().collect();
        edits.dedup_by(|a, b| {
            a.changed().range == b.changed().range && a.span.source.path == b.span.source.path
        });

        for reader in edits.into_iter().flat_map(|edit| of_edit(readers, edit)) {
            match reader.reading {
                _ if is_touched(&reader) => {}
                Reading::Argument(..) if faulty.covers(&reader) => {
                    readership.arguments.push(reader)
                }
                Reading::Validation if trials.is_met(&reader.span) => {
                    readership.is_validated = true
                }
                // A downloaded module is made to have most of its parts switched off, and has no other way in.
                _ if reader.reading == Reading::SharedFile || !reader.span.source.editable => {
                    readership.unseen.get_or_insert(reader);
                }
                _ => return Err(Rejection::IsRead(reader)),
            }
        }

        readership.dependants = dependants_of(targets, cases, readers);
        Ok(readership)
    }

    /// The resource blocks in which the edit is known to change something.
    pub fn blocks(&self) -> impl Iterator<Item = BlockId> {
        let dependants = self
            .dependants
            .iter()
            .flat_map(|dependants| dependants.readers.iter());

        self.arguments
            .iter()
            .chain(dependants)
            .filter_map(|reader| match reader.reading {
                Reading::Argument(block, _) => Some(block),
                _ => None,
            })
    }

    /// Whether nothing but the arguments being fixed can notice the edit.
    pub fn is_contained(&self) -> bool {
        self.dependants.is_empty() && self.unseen.is_none() && !self.is_validated
    }

    /// Checks the readers against what the trial has shown. A sentence says who is left unaccounted for.
    pub fn account(
        &self,
        cases: &[Case],
        outcome: &Outcome,
        effect: Effect,
    ) -> Result<Option<String>, Rejection> {
        let findings = outcome.settled.iter().map(|target| {
            let case = &cases[target.case];
            (case, &case.findings[target.finding])
        });

        let settled = Places::of(findings);

        let stranger = self.arguments.iter().find(|reader| !settled.covers(reader));
        if let Some(reader) = stranger
            && effect != Effect::Delayed
        {
            return Err(Rejection::IsRead(reader.clone()));
        }

        if let Some(reader) = &self.unseen {
            return Ok(Some(format!(
                "It was proved for this deployment alone: {}.",
                also_read(reader)
            )));
        }

        let dependant = self
            .dependants
            .iter()
            .find_map(|dependants| dependants.first_affected(outcome));

        Ok(dependant.map(|reader| {
            format!("The attribute is also read by {reader}, which may change with it.")
        }))
    }
}

fn dependants_of(targets: &[Target], cases: &[Case], index: &Readers) -> Vec<Dependants> {
    let mut all = Vec::new();
    let mut seen = HashSet::new();

    for target in targets {
        let case = &cases[target.case];
        let difference = &case.findings[target.finding].difference;
        let Some(instance) = case.subject.instance() else {
            continue;
        };

        let readers = index.of_attribute(&instance.resource, &difference.config_path);
        let is_stored = !difference.drifted;
        if !readers.is_empty() && seen.insert((Rc::as_ptr(&readers), is_stored)) {
            all.push(Dependants { readers, is_stored });
        }
    }

    all
}

fn of_edit(readers: &Readers, edit: &Edit) -> Vec<Reader> {
    let is_nothing = |text: &str| matches!(text.trim(), "null" | "\"\"");
    let changed = edit.changed();
    let keeps_presence = !is_nothing(changed.text()) && !is_nothing(&edit.text);

    readers.of_text(changed, keeps_presence)
}
