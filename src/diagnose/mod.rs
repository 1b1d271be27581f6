//! Three values and evidence in, findings out. Nothing here does I/O.

mod align;
pub mod causes;
mod comparison;
mod conditions;
mod difference;
mod document;
mod equivalence;
mod finding;
mod judgement;
mod naming;
mod neighbours;
mod pairing;
mod past;
mod predict;
mod rules;
mod secrets;
mod subject;
mod unexplained;
mod verdict;

pub use align::{Row, Side};
pub use comparison::{Comparison, contradicts};
pub use difference::Difference;
pub use equivalence::{document, is_lowered};
pub use finding::{Confidence, Finding, Remedy, Verdict};
pub use neighbours::{Neighbours, texts};
pub use past::{Earlier, Past};
pub use rules::{Behaviour, Pack, Prescription, Relocation, Rule, Rules};
pub use secrets::{Secrets, is_secret_item, is_secret_member, is_secret_name};
pub use subject::{Configured, Postponement, Subject};
pub use verdict::{Diagnosis, diagnose};
