//! The versions of the state. Each is read when it is first asked about, and only a few of its objects are kept.
//!
//! Versions go by their age: the audited state is 0.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use super::Present;
use super::changes::{Change, changes};
use crate::config::NodeId;
use crate::diagnose::timeline::Moment;
use crate::model::{Address, Diagnostic, Str, Value};
use crate::state::{Stored, Version, Versions};

/// The most of the latest versions that are each looked at, and the most objects in them all.
const MAX_RECENT: usize = 16;
const MIN_RECENT: usize = 3;
const MAX_RECENT_OBJECTS: usize = 400_000;

const MAX_READS: usize = 96;

type Objects = HashMap<Address, Arc<Stored>>;

pub struct States<'a> {
    present: Present<'a>,
    versions: Versions<'a>,
    /// By age, from 1.
    earlier: Vec<Version>,
    last_written: Option<Moment>,
    /// The blocks whose objects are kept.
    blocks: HashSet<NodeId>,
    /// The present addresses of the kept objects, by type and id.
    known_ids: HashMap<(Str, Value), &'a Address>,
    read: RefCell<HashMap<usize, Option<Rc<Contents>>>>,
    has_loaded: Cell<bool>,
    failure: RefCell<Option<Diagnostic>>,
}

/// One version, or what is kept of it.
#[derive(Default)]
pub struct Contents {
    pub serial: Option<u64>,
    /// Those that are kept are under their present addresses.
    pub objects: Objects,
}

impl<'a> States<'a> {
    /// `blocks` are those whose objects will be asked for.
    pub fn new(present: Present<'a>, versions: Versions<'a>, blocks: HashSet<NodeId>) -> Self {
        let state = &present.inputs().state;
        let mut states = Self {
            earlier: versions.listed().iter().rev().cloned().collect(),
            last_written: None,
            known_ids: HashMap::new(),
            read: RefCell::default(),
            has_loaded: Cell::new(false),
            failure: RefCell::default(),
            present,
            versions,
            blocks,
        };

        let kept = states.kept_of(&state.objects, state.serial);
        let audited = state.objects.iter();
        states.known_ids = audited
            .filter(|(address, _)| kept.objects.contains_key(address))
            .filter_map(|(address, stored)| Some((identity(stored)?, address)))
            .collect();

        states.read.get_mut().insert(0, Some(Rc::new(kept)));
        states.drop_present_and_later();
        states
    }

    /// An apply may have written more versions since the state was read.
    fn drop_present_and_later(&mut self) {
        let Some(own) = self.present.inputs().state.serial else {
            return;
        };

        let mut dropped = 0;
        for version in self.earlier.iter().take(MAX_RECENT) {
            let serial = version.serial.or_else(|| self.load(version)?.serial);
            if serial.is_some_and(|serial| serial < own) {
                break;
            }

            dropped += 1;
            if serial == Some(own) {
                self.last_written = self.last_written.or(version.written);
            }
            if serial.is_none() || (serial == Some(own) && version.serial.is_none()) {
                break;
            }
        }

        self.earlier.drain(..dropped);
    }

    pub fn count(&self) -> usize {
        self.earlier.len() + 1
    }

    /// How many of the latest versions can each be looked at.
    pub fn recent(&self) -> usize {
        let objects = self.present.inputs().state.objects.len();
        (MAX_RECENT_OBJECTS / objects.max(1)).clamp(MIN_RECENT, MAX_RECENT)
    }

    pub fn written(&self, age: usize) -> Option<Moment> {
        match age.checked_sub(1) {
            Some(position) => self.earlier.get(position)?.written,
            None => self.last_written,
        }
    }

    /// The age of the last version that was written by `moment`, to the second.
    pub fn last_by(&self, moment: Moment) -> Option<usize> {
        (0..self.count()).find(|age| {
            let written = self.written(*age);
            written.is_some_and(|written| written.timestamp() <= moment.timestamp())
        })
    }

    /// `None` if it cannot be read, or is of another state.
    pub fn at(&self, age: usize) -> Option<Rc<Contents>> {
        if let Some(known) = self.read.borrow().get(&age) {
            return known.clone();
        }

        let is_affordable = self.read.borrow().len() < MAX_READS;
        let version = age
            .checked_sub(1)
            .and_then(|position| self.earlier.get(position));
        let loaded = version
            .filter(|_| is_affordable)
            .and_then(|version| self.load(version));

        self.keep(age, loaded.as_ref())
    }

    /// What each of the recent versions changed in any object, by age. Only two of them are in memory at a time.
    pub fn recent_changes(&self) -> Vec<Vec<Change>> {
        let mut all = Vec::new();
        let mut later = self.present.inputs().state.objects.clone();

        for (age, version) in (1..).zip(&self.earlier).take(self.recent()) {
            let loaded = self.load(version);
            self.keep(age, loaded.as_ref());

            let Some(loaded) = loaded else { break };
            all.push(changes(&loaded.objects, &later));
            later = loaded.objects;
        }

        all
    }

    /// Why a version could not be read.
    pub fn failure(&self) -> Option<Diagnostic> {
        self.failure.borrow().clone()
    }

    fn keep(&self, age: usize, whole: Option<&Contents>) -> Option<Rc<Contents>> {
        let kept = whole.map(|whole| Rc::new(self.kept_of(&whole.objects, whole.serial)));
        self.read.borrow_mut().insert(age, kept.clone());
        kept
    }

    /// If the first that is tried fails, no other is. A later one may merely be archived.
    fn load(&self, version: &Version) -> Option<Contents> {
        if self.failure.borrow().is_some() || self.present.options.cancel.is_cancelled() {
            return None;
        }

        let inputs = self.present.inputs();
        let state = match self.versions.read(version, &inputs.schemas) {
            Ok(state) => state?,
            Err(error) => {
                self.failure
                    .replace(Some(error).filter(|_| !self.has_loaded.get()));
                return None;
            }
        };
        self.has_loaded.set(true);

        let own = inputs.state.lineage.as_ref();
        if own.is_some_and(|own| Some(own) != state.lineage.as_ref()) {
            return None;
        }

        let by_address = |stored: Stored| (stored.address.clone(), Arc::new(stored));
        let objects = state.objects.into_iter().map(by_address).collect();
        Some(Contents {
            serial: state.serial,
            objects,
        })
    }

    /// An object that has moved since is found by its id, and keeps its old address within.
    fn kept_of(&self, objects: &Objects, serial: Option<u64>) -> Contents {
        let graph = self.present.config.graph();
        let is_kept = |address: &Address| {
            let block = graph.block_of(address);
            block.is_some_and(|block| self.blocks.contains(&block))
        };

        let mut kept = Objects::new();
        for (address, stored) in objects {
            if is_kept(address) {
                kept.insert(address.clone(), stored.clone());
            }

            if let Some(present) = identity(stored).and_then(|id| self.known_ids.get(&id))
                && !objects.contains_key(present)
                && !self.present.inputs().state.objects.contains_key(address)
            {
                kept.insert(Address::clone(present), stored.clone());
            }
        }

        Contents {
            serial,
            objects: kept,
        }
    }
}

fn identity(stored: &Stored) -> Option<(Str, Value)> {
    let id = stored.attributes.get("id").filter(|id| !id.is_blank())?;
    Some((stored.address.resource.type_name.clone(), id.clone()))
}
