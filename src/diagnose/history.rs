//! What earlier configurations, states and audits say. Without any, the audit says less.

use std::collections::{HashMap, HashSet};

use super::Timeline;
use crate::model::{Path, Str, Value};

#[derive(Clone, Default)]
pub struct History {
    /// The object's configuration in earlier commits, the latest first, where it was another.
    pub configured: Vec<Earlier>,
    /// By the path of a difference.
    pub timelines: HashMap<Path, Timeline>,
    /// Differences that an apply is known not to have ended.
    pub survived: HashMap<Path, Attestation>,
    /// The same, where someone may also have put the old value back after the apply.
    pub came_back: HashSet<Path>,
    /// The same, where the state was written since, but perhaps not by an apply of this object.
    pub outlived_write: HashSet<Path>,
}

impl History {
    /// Less what is known of applies, for the top-level attributes that are edited. No apply has seen their new values.
    pub(super) fn unapplied(&self, is_edited: impl Fn(&Str) -> bool) -> Self {
        let stands = |path: &Path| !path.root().is_some_and(&is_edited);

        let mut history = self.clone();
        history.timelines.retain(|path, _| stands(path));
        history.survived.retain(|path, _| stands(path));
        history.came_back.retain(stands);
        history.outlived_write.retain(stands);
        history
    }

    pub(super) fn knows_of_applies(&self) -> bool {
        let counts = [
            self.timelines.len(),
            self.survived.len(),
            self.came_back.len(),
            self.outlived_write.len(),
        ];

        counts != [0; 4]
    }
}

#[derive(Clone)]
pub struct Earlier {
    pub commit: Str,
    pub value: Value,
}

/// How it is known that a difference has survived an apply.
#[derive(Clone)]
pub enum Attestation {
    /// One audit saw it before the apply, and another after.
    Audits,
    /// `tfsettle verify` saw it on this day.
    Verified(Str),
    /// The same, as `.tfsettle.toml` has it.
    Shared(Str),
}

impl Attestation {
    pub(super) fn sentence(&self) -> String {
        match self {
            Self::Audits => {
                "An earlier audit saw this same difference, and an apply since has not ended it."
                    .into()
            }
            Self::Verified(day) => {
                format!("It was still planned straight after a whole apply on {day}.")
            }
            Self::Shared(day) => format!(
                ".tfsettle.toml says that it was still planned straight after a whole apply on {day}."
            ),
        }
    }
}
