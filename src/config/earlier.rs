//! A configuration as it was, and the inputs of one that its files do not record.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::graph::ModuleId;
use super::load::Configuration;
use super::module::Module;
use super::symbol::Symbol;
use super::variable_sources::Assignment;
use super::{LockFile, Tree};
use crate::model::{Address, ModulePath, Str};

/// A release's number or a commit's id, as opposed to a range or a branch.
static EXACT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"^(=\s*)?([\w/-]*v?\d+\.\d+\.\d+[\w.+-]*|[0-9a-f]{7,64})$";
    Regex::new(pattern).expect("a valid pattern")
});

/// What gave a root variable its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Supplier {
    Default,
    File,
    /// A flag, the environment or a plan, none of which is kept with the configuration.
    Run,
}

/// A module call that `terraform init` downloads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Download {
    pub call: Str,
    source: Str,
    version: Option<Str>,
}

impl Download {
    /// Whether it gives the same module whenever it is downloaded.
    pub fn is_pinned(&self) -> bool {
        let query = self.source.split_once('?').map_or("", |(_, query)| query);
        let reference = query.split('&').find_map(|pair| pair.strip_prefix("ref="));

        let wanted = self.version.as_deref().or(reference);
        wanted.is_some_and(|wanted| EXACT.is_match(wanted.trim()))
    }
}

impl Configuration {
    /// This configuration with the files of `tree`. Flags, the environment and downloaded modules stay as they are.
    pub fn in_tree(&self, tree: Arc<dyn Tree>) -> Self {
        let mut host = self.host.clone();
        host.tree = Some(tree.clone());

        let files = self.files.in_tree(tree);
        Self::from_files(self.workdir.clone(), self.inputs.clone(), host, files)
    }

    /// Whether the two are sure to evaluate alike, since they are made of the very same files.
    pub fn has_files_of(&self, other: &Self) -> bool {
        self.files.are_same_as(&other.files) && !other.graph().reads_files()
    }

    /// One that is missing or broken is empty.
    pub fn lock_file(&self) -> LockFile {
        LockFile::among(&mut self.files.clone()).unwrap_or_default()
    }

    /// The directories of the modules that are not downloaded, from the root module's.
    pub fn own_dirs(&self) -> BTreeSet<PathBuf> {
        let own = self.own_files();
        let module_files = own
            .iter()
            .filter(|file| !self.loaded_var_files.contains(file));

        module_files
            .filter_map(|file| file.parent().map(Path::to_owned))
            .collect()
    }

    pub fn loaded_var_files(&self) -> &[PathBuf] {
        &self.loaded_var_files
    }

    /// The root variables that `supplier` sets, and that the blocks of some objects may read.
    pub fn root_variables_behind<'a>(
        &self,
        objects: impl Iterator<Item = &'a Address>,
        supplier: Supplier,
    ) -> Vec<Str> {
        let graph = self.graph();
        let blocks = objects.filter_map(|address| graph.block_of(address));
        let upstream = graph.upstream(blocks.collect());

        let is_upstream = |name: &&Str| {
            let node = graph.find(ModuleId::ROOT, Symbol::Variable(Str::clone(name)));
            node.is_some_and(|node| upstream.contains(&node))
        };
        let supplier_of = |name: &Str| match self.assignments.get(name) {
            None => Supplier::Default,
            Some(Assignment::File(_)) => Supplier::File,
            Some(_) => Supplier::Run,
        };

        let names = self.root.variables.keys().filter(is_upstream);
        names
            .filter(|name| supplier_of(name) == supplier)
            .cloned()
            .collect()
    }

    /// The root variables whose values come from a file that `other` does not have.
    pub fn variables_set_outside(&self, other: &Self) -> Vec<Str> {
        let is_outside = |(_, assignment): &(&Str, &Assignment)| match assignment {
            Assignment::File(attribute) => {
                other.files.loaded(&attribute.span.source.path).is_none()
            }
            _ => false,
        };

        let outside = self.assignments.iter().filter(is_outside);
        outside.map(|(name, _)| name.clone()).collect()
    }

    /// This configuration as it would be if nothing were known of some root variables.
    pub fn without_values_for(&self, variables: &[Str]) -> Self {
        let mut config = self.duplicate();
        for name in variables {
            let unknown = Assignment::Unknown(format!("var.{name} is not known"));
            config.assignments.insert(name.clone(), unknown);
        }

        config
    }

    /// The downloaded modules on the way to the one at `path`.
    pub fn downloads_to(&self, path: &ModulePath) -> Vec<Download> {
        let mut downloads = Vec::new();
        let mut module: &Module = &self.root;

        for step in path.steps() {
            let Some(call) = module.calls.get(&step.name) else {
                break;
            };

            let body = &call.block.body;
            let source = body.text("source").cloned().unwrap_or_default();
            if !source.starts_with('.') {
                downloads.push(Download {
                    call: step.name.clone(),
                    source,
                    version: body.text("version").cloned(),
                });
            }

            match &call.module {
                Ok(called) => module = called,
                Err(_) => break,
            }
        }

        downloads
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_or_a_commit_pins_a_module_and_a_range_or_a_branch_does_not() {
        let is_pinned = |source: &str, version: Option<&str>| {
            let download = Download {
                call: "m".into(),
                source: source.into(),
                version: version.map(Into::into),
            };
            download.is_pinned()
        };

        assert!(is_pinned("acme/vpc/aws", Some("5.1.2")));
        assert!(is_pinned("acme/vpc/aws", Some("= 5.1.2")));
        assert!(is_pinned(
            "git::https://example.com/m?depth=1&ref=v1.2.3",
            None
        ));
        assert!(is_pinned("git::https://example.com/m?ref=0a1b2c3d", None));

        assert!(!is_pinned("acme/vpc/aws", Some("~> 5.1.2")));
        assert!(!is_pinned("acme/vpc/aws", None));
        assert!(!is_pinned("git::https://example.com/m?ref=main", None));
        assert!(!is_pinned("git::https://example.com/m?ref=v1", None));
    }
}
