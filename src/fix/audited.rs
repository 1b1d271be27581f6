//! What fixes are made for, and tried against.

use tokio_util::sync::CancellationToken;

use super::Redactor;
use crate::config::{Configuration, Objects};
use crate::diagnose::Case;
use crate::live::Fetchers;

/// A finished audit. Trying an edit reads no live value again.
pub struct Audited<'a> {
    pub config: &'a Configuration,
    /// In the order of their addresses.
    pub cases: &'a [Case],
    /// `cases` are only some of the objects.
    pub is_targeted: bool,
    /// What references read.
    pub objects: &'a dyn Objects,
    /// The same as the last apply left them, which is what the state's outputs were made from.
    pub applied_objects: &'a dyn Objects,
    /// There are none unless providers have planned the audit.
    pub planners: Option<&'a Fetchers>,
    pub redactor: Redactor<'a>,
    /// `terraform`, with what selects the workspace.
    pub tool: String,
    /// Every edit that is still to be tried is then rejected.
    pub cancel: &'a CancellationToken,
}
