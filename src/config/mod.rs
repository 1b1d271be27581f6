//! Loads and evaluates the configuration. Every value can say where it came from.

pub mod bounded;
mod cli_config;
pub mod deep_json;
mod deployments;
mod evaluate;
mod files;
mod functions;
mod inputs;
mod lang;
mod load;
mod lock;
mod module;
mod readers;
mod refactoring;
mod resource;
pub mod syntax;
mod var_files;
mod workdir;

pub use cli_config::CliConfig;
pub use evaluate::{Condition, Evaluation, Evaluator, Instance, Known, Objects, Traced};
pub use functions::read_yaml;
pub use inputs::{Inputs, VarFlag};
pub use lang::{Hop, Host, Origin};
pub use load::Configuration;
pub use lock::{LockFile, Locked};
pub use readers::{Reader, Readers, Reading};
pub use resource::{BlockId, Ignored, Resource, Trigger};
pub use workdir::{Environment, Workdir};
