//! What earlier configurations, states and audits say. Without any, the audit says less.

use std::collections::HashSet;

use crate::model::{Path, Str, Value};

#[derive(Clone, Default)]
pub struct History {
    /// The object's configuration in earlier commits, the latest first, where it was another.
    pub configured: Vec<Earlier>,
    /// The object in the state's backup.
    pub backup: Option<Value>,
    /// Differences that an earlier audit saw, and that an apply since has not ended.
    pub survived: HashSet<Path>,
    /// The same, where someone may also have put the old value back after the apply.
    pub came_back: HashSet<Path>,
    /// The same, where the state was written since, but perhaps not by an apply of this object.
    pub outlived_write: HashSet<Path>,
}

#[derive(Clone)]
pub struct Earlier {
    pub commit: Str,
    pub value: Value,
}
