//! Asks Terragrunt for a unit's configuration, without letting it run Terraform or write to the user's directories.
//!
//! To read a dependency's outputs, Terragrunt refreshes that unit's cache, initialises it, and runs `terraform output`.
//! So it gets a scratch download directory, and a stand-in for Terraform whose questions our own backends answer.

mod failure;
mod outputs;
mod rendering;
mod stand_in;

pub use failure::Failure;
pub use rendering::{Rendering, TIME_LIMIT_VARIABLE, Terragrunt};
