//! Why a difference keeps coming back. A cause is one file and one line below.

mod deferred_read;
mod deprecated_alias;
mod normalized;
mod not_returned;
mod null_vs_empty;
mod removal_ignored;
mod reordered;
mod server_added;
mod server_default;
mod shared_ownership;
mod unstable_expression;
mod write_ignored;
mod wrong_field;

use super::{Comparison, Difference, Finding};

/// The first that decides a difference wins, or else the first that suspects it.
pub static CAUSES: &[&Cause] = &[
    &unstable_expression::CAUSE,
    &deferred_read::CAUSE,
    &wrong_field::CAUSE,
    &normalized::CAUSE,
    &reordered::CAUSE,
    &deprecated_alias::CAUSE,
    &null_vs_empty::CAUSE,
    &shared_ownership::CAUSE,
    &server_added::CAUSE,
    &server_default::CAUSE,
    &not_returned::CAUSE,
    &write_ignored::CAUSE,
    &removal_ignored::CAUSE,
];

pub struct Cause {
    pub id: &'static str,
    /// What `tfsettle rules ID` prints. The first sentence stands alone in the list.
    pub manual: &'static str,
    /// Explains a change that would be planned. Where a real change would look the same, it must say that it only
    /// suspects, or that change would pass for noise.
    pub(super) explain: fn(&Comparison, &Difference) -> Option<Finding>,
    /// If a difference that nothing explains has this cause's shape: what the service would be doing, as a clause.
    /// It is a suspicion until the difference survives an apply.
    pub(super) suspect: fn(&Difference) -> Option<&'static str>,
    /// Finds what is wrong although no change is planned.
    pub(super) find_silent: fn(&Comparison) -> Vec<Finding>,
}

/// For the parts of a cause that it has no use for.
const NONE: Cause = Cause {
    id: "",
    manual: "",
    explain: |_, _| None,
    suspect: |_| None,
    find_silent: |_| Vec::new(),
};
