//! What it takes to draft and prove the fixes of one audit.

use super::{Budget, Case, Redactor, Trials};
use crate::config::{Configuration, Evaluator};

pub struct Proposer<'a> {
    pub config: &'a Configuration,
    pub cases: &'a [Case],
    /// `cases` are only some of the objects.
    pub is_targeted: bool,
    /// Only the findings of these cases get fixes.
    pub wanted: &'a dyn Fn(usize) -> bool,
    pub tracer: Evaluator<'a>,
    pub redactor: &'a Redactor<'a>,
    pub trials: &'a dyn Trials,
    pub budget: Budget,
    /// Edits that are never recommended are proved too.
    pub with_choices: bool,
    /// `terraform`, with what selects the workspace.
    pub tool: &'a str,
}
