//! Three values and evidence in, findings out. Nothing here does I/O.

mod align;
mod case;
mod cause;
mod causes;
mod comparison;
mod conditions;
mod departures;
mod difference;
mod document;
mod equivalence;
mod finding;
mod history;
mod judgement;
mod naming;
mod neighbours;
mod pairing;
mod past;
mod places;
mod predict;
mod projects;
mod rule_drafting;
mod rules;
mod secrets;
mod spelling;
mod subject;
mod survival;
pub mod timeline;
mod unchecked;
mod unexplained;
mod unplanned;
mod verdict;
mod vocabulary;
mod whole_object;
mod words;

pub use align::{Row, Side};
pub use case::Case;
pub use cause::Cause;
pub use comparison::{Comparison, contradicts};
pub use difference::Difference;
pub use equivalence::{document, is_lowered};
pub use finding::{Confidence, Finding, Outlook, Remedy, Verdict};
pub use history::{Attestation, Earlier, History};
pub use neighbours::{Neighbours, texts};
pub use places::{Held, Places};
pub use projects::Projects;
pub use rule_drafting::{DraftedRule, NoRule, draft_rule};
pub use rules::{Behaviour, Pack, Prescription, Relocation, Rule, Rules};
pub use secrets::{Redacted, Secrets, is_secret_item, is_secret_member, is_secret_name};
pub use subject::{
    Configured, Context, Deferral, DeferredRead, Planned, ResourceType, Subject, Undetermined,
};
pub use timeline::Timeline;
pub use unchecked::Unchecked;
pub use verdict::diagnose;
