//! Terragrunt's units: what they give to Terraform, where Terraform runs, and whether the copy there is current.

mod inputs;
mod rendered;
mod source;
mod staleness;
mod unit;

pub use inputs::Input;
pub use rendered::{ExtraArguments, Rendered};
pub use source::ModuleSource;
pub use staleness::Stale;
pub use unit::Unit;
