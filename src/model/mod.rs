//! The words that every other layer shares. Nothing here does I/O.

mod action;
mod address;
mod conform;
mod diagnostic;
mod document;
mod entries;
mod number;
mod path;
mod provider;
mod schema;
pub mod text;
mod types;
mod value;

pub use action::Action;
pub use address::{Address, InstanceKey, Mode, ModulePath, ModuleStep, ResourceName};
pub use conform::conform;
pub use diagnostic::{Diagnostic, Location, Severity};
pub use entries::Entries;
pub use number::Number;
pub use path::{Path, Step};
pub use provider::{ProviderConfig, ProviderSource};
pub use schema::{Schema, Shape};
pub use text::Str;
pub use types::{DynamicTypes, Typed};
pub use value::{Unknown, Value};
