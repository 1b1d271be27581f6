//! Terraform's files: state, plans and provider schemas.

mod backend;
mod change;
mod encrypted;
mod file;
mod flat;
mod input;
mod plan;
mod schemas;
mod shown;
mod source;
mod stored;
pub mod terragrunt;
mod tool;
mod versions;

pub use backend::{Declaration, KeptVersion, Store, read_outputs};
pub use change::{ActionReason, Change, remarked};
pub use input::Input;
pub use plan::Plan;
pub use schemas::Schemas;
pub use source::Source;
pub use stored::{Output, State, Stored, Wire};
pub use tool::Tool;
pub use versions::{OwnState, Version, Versions};
