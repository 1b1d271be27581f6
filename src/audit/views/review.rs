//! What reports and the screen read: an audit, or a snapshot of one.

use super::{Node, Report, ResourceView};
use crate::audit::{Audit, Proving, Scope};

use crate::model::Diagnostic;

/// An object goes by its index in [`Report::resources`].
pub trait Review: Send + Sync {
    fn report(&self, proving: Proving) -> Report;

    fn resource_count(&self) -> usize;

    fn resource(&self, index: usize) -> ResourceView;

    /// See [`Audit::tree`].
    fn tree(&self, index: usize) -> Vec<Node>;

    /// See [`Audit::trees`].
    fn trees(&self, opens_documents: bool) -> Box<dyn Fn(usize) -> Vec<Node> + '_>;

    /// The start of a command that runs Terraform.
    fn tool(&self) -> String;

    /// Every recommended edit, as one diff.
    fn patch(&self) -> String;

    /// For what takes the files or the secrets themselves.
    fn audit(&self) -> Result<&Audit, Diagnostic>;
}

impl Review for Audit {
    fn report(&self, proving: Proving) -> Report {
        self.report(proving)
    }

    fn resource_count(&self) -> usize {
        self.cases.len()
    }

    fn resource(&self, index: usize) -> ResourceView {
        self.resource(index)
    }

    fn tree(&self, index: usize) -> Vec<Node> {
        self.tree(index)
    }

    fn trees(&self, opens_documents: bool) -> Box<dyn Fn(usize) -> Vec<Node> + '_> {
        Box::new(self.trees(opens_documents))
    }

    fn tool(&self) -> String {
        self.tool()
    }

    fn patch(&self) -> String {
        self.diff(&self.repair(Scope::Unsafe).patch)
    }

    fn audit(&self) -> Result<&Audit, Diagnostic> {
        Ok(self)
    }
}
