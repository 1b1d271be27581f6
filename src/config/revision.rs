//! An edit to a loaded configuration, and the part of the graph that it can affect.
//!
//! Most edits only change expressions. Then the edited files are parsed, their declarations are laid over the loaded
//! ones, and nothing else is touched. Any other edit loads the configuration anew, and affects all of it.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use path_clean::PathClean;

use super::Host;
use super::file_names::is_module_file;
use super::graph::{ModuleId, NodeId};
use super::load::Configuration;
use super::module::{Declarations, Module, mode_of};
use super::symbol::Symbol;
use super::syntax::{self, Attribute, Block, Body, Source};
use super::variable_sources::Assignment;
use crate::model::{ResourceName, Str};

/// The kinds of block whose content can be replaced in place.
const REPLACEABLE: [&str; 8] = [
    "resource",
    "data",
    "ephemeral",
    "variable",
    "output",
    "provider",
    "module",
    "locals",
];

pub enum Revision {
    InPlace(Box<Replacements>),
    Reloaded(Box<Configuration>),
}

pub struct Replacements {
    /// What the edited files declare, by the directory of their module.
    pub(super) modules: HashMap<PathBuf, Module>,
    pub(super) assignments: BTreeMap<Str, Assignment>,
    /// With the edited files, for the functions that read them.
    pub(super) host: Host,
    /// The changed nodes and all that depends on them, in the graph's order.
    pub affected: Vec<NodeId>,
}

/// The replacements so far.
struct Reviser<'a> {
    config: &'a Configuration,
    declarations: HashMap<PathBuf, Declarations>,
    assignments: BTreeMap<Str, Assignment>,
    changed: Vec<NodeId>,
}

impl Configuration {
    /// This configuration as it would be if some files had other text.
    pub fn revised(&self, sources: &[Arc<Source>]) -> Revision {
        match self.replacements(sources) {
            Some(replacements) => Revision::InPlace(Box::new(replacements)),
            None => Revision::Reloaded(Box::new(self.edited(sources.iter().cloned()))),
        }
    }

    fn replacements(&self, sources: &[Arc<Source>]) -> Option<Replacements> {
        let mut reviser = Reviser {
            config: self,
            declarations: HashMap::new(),
            assignments: BTreeMap::new(),
            changed: Vec::new(),
        };

        let mut host = self.host.clone();

        for source in sources {
            host.replace_file(source);
            if is_module_file(&source.path) {
                reviser.module_file(source)?;
            } else {
                reviser.other_file(source)?;
            }
        }

        // The called modules stay those that are loaded.
        let finish = |(dir, declared): (PathBuf, Declarations)| {
            (dir.clone(), declared.finish(dir, |_| Ok(Module::default())))
        };

        Some(Replacements {
            modules: reviser.declarations.into_iter().map(finish).collect(),
            assignments: reviser.assignments,
            host,
            affected: self.graph().downstream(reviser.changed),
        })
    }
}

impl Reviser<'_> {
    fn module_file(&mut self, source: &Arc<Source>) -> Option<()> {
        let dir = source.path.parent()?.clean();
        let old = self.config.files.loaded(&source.path)?;
        let new = syntax::parse_module_file(source).ok()?;
        if self.config.has_overrides(&dir) || old.blocks.len() != new.blocks.len() {
            return None;
        }

        for (old, new) in old.blocks.iter().zip(&new.blocks) {
            if old.span.text() != new.span.text() {
                self.changed_block(&dir, old, new)?;
            }
        }

        let declarations = self.declarations.entry(dir).or_default();
        declarations.add(&new, false);
        declarations.diagnostics.is_empty().then_some(())
    }

    fn changed_block(&mut self, dir: &Path, old: &Block, new: &Block) -> Option<()> {
        let graph = self.config.graph();
        let symbols = changed_symbols(old, new)?;

        for &module in graph.modules_in(dir) {
            if let Some(variables) = self.changed_arguments(module, old, new) {
                self.changed.extend(variables);
                continue;
            }

            for symbol in &symbols {
                self.changed.push(graph.find(module, symbol.clone())?);
            }
        }

        Some(())
    }

    /// The called module's variables, if the block is a module call and only their values have changed.
    fn changed_arguments(&self, caller: ModuleId, old: &Block, new: &Block) -> Option<Vec<NodeId>> {
        if &*new.kind != "module" || !old.body.blocks.is_empty() || !new.body.blocks.is_empty() {
            return None;
        }

        let graph = self.config.graph();
        let called = graph.called(caller, &new.labels[0])?;
        let variable =
            |argument: &Attribute| graph.find(called, Symbol::Variable(argument.name.clone()));
        changed_attributes(&old.body, &new.body)?
            .into_iter()
            .map(variable)
            .collect()
    }

    /// A file of variable values, or one that a function reads. It can be both.
    fn other_file(&mut self, source: &Arc<Source>) -> Option<()> {
        let graph = self.config.graph();
        self.changed.extend(graph.readers_of(&source.path));
        if !self.config.loaded_var_files.contains(&source.path) {
            return Some(());
        }

        let old = self.config.files.loaded(&source.path)?;
        let new = syntax::parse_values_file(source).ok()?;
        for attribute in changed_attributes(old, &new)? {
            let name = &attribute.name;
            let wins = matches!(
                self.config.assignments.get(name),
                Some(Assignment::File(winner)) if winner.span.source.path == source.path
            );

            if wins {
                self.assignments
                    .insert(name.clone(), Assignment::File(attribute.clone()));
                self.changed
                    .extend(graph.find(ModuleId::ROOT, Symbol::Variable(name.clone())));
            }
        }

        Some(())
    }
}

/// `None` unless the two blocks declare the same things.
fn changed_symbols(old: &Block, new: &Block) -> Option<Vec<Symbol>> {
    let keeps = |argument: &str| old.body.text(argument) == new.body.text(argument);
    let is_same_block = old.kind == new.kind && old.labels == new.labels;
    if !is_same_block || !REPLACEABLE.contains(&&*new.kind) {
        return None;
    }

    if &*new.kind == "locals" {
        let changed = changed_attributes(&old.body, &new.body)?.into_iter();
        return Some(
            changed
                .map(|local| Symbol::Local(local.name.clone()))
                .collect(),
        );
    }

    let name = new.labels.first()?;
    let symbol = match &*new.kind {
        "variable" => Symbol::Variable(name.clone()),
        "output" => Symbol::Output(name.clone()),
        "provider" if keeps("alias") => {
            Symbol::Provider((name.clone(), new.body.text("alias").cloned()))
        }
        "module" if keeps("source") => Symbol::instances_of_call(name),
        "provider" | "module" => return None,
        kind => Symbol::Resource(ResourceName {
            mode: mode_of(kind),
            type_name: name.clone(),
            name: new.labels.get(1)?.clone(),
        }),
    };

    Some(vec![symbol])
}

/// `None` unless the two bodies have the same names in the same order.
fn changed_attributes<'a>(old: &Body, new: &'a Body) -> Option<Vec<&'a Attribute>> {
    let names = |body: &Body| {
        body.attributes
            .iter()
            .map(|own| own.name.clone())
            .collect::<Vec<_>>()
    };

    if names(old) != names(new) {
        return None;
    }

    let pairs = old.attributes.iter().zip(&new.attributes);
    let changed = pairs.filter(|(old, new)| old.value.span.text() != new.value.span.text());
    Some(changed.map(|(_, new)| new).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::samples::load;

    const FILES: [(&str, &str); 4] = [
        (
            "main.tf",
            "variable \"v\" {}\nlocals {\n  a = 1\n  b = 2\n}\n",
        ),
        (
            "uses.tf",
            "resource \"x_t\" \"a\" { v = local.a }\nresource \"x_t\" \"b\" { v = local.b }\n\
             resource \"x_t\" \"v\" { v = var.v }\nresource \"x_t\" \"f\" { v = file(\"f.json\") }\n",
        ),
        ("terraform.tfvars", "v = 3\n"),
        ("f.json", "{\"n\": 4}"),
    ];

    /// `None` if all is loaded anew.
    fn affected(files: &[(&str, &str)], name: &str, old: &str, new: &str) -> Option<Vec<String>> {
        let (_dir, config) = load(files);
        let (_, text) = files.iter().find(|(own, _)| *own == name).unwrap();

        let Revision::InPlace(replacements) =
            config.revised(&[Source::new(name, &text.replace(old, new), true)])
        else {
            return None;
        };

        let symbol = |node: &NodeId| config.graph().node(*node).symbol.to_string();
        Some(replacements.affected.iter().map(symbol).collect())
    }

    #[test]
    fn an_edited_expression_affects_only_what_lies_downstream() {
        assert_eq!(
            affected(&FILES, "main.tf", "1", "10").unwrap(),
            ["local.a", "x_t.a"]
        );

        assert_eq!(
            affected(&FILES, "terraform.tfvars", "3", "30").unwrap(),
            ["var.v", "x_t.v"]
        );

        assert_eq!(affected(&FILES, "f.json", "4", "40").unwrap(), ["x_t.f"]);
    }

    #[test]
    fn a_new_declaration_or_an_override_file_loads_all_anew() {
        assert_eq!(affected(&FILES, "main.tf", "b = 2", "c = 2"), None);
        assert_eq!(
            affected(&FILES, "uses.tf", "\"x_t\" \"a\"", "\"x_t\" \"z\""),
            None
        );

        let overridden = [FILES[0], ("override.tf", "locals {\n  a = 5\n}\n")];
        assert_eq!(affected(&overridden, "main.tf", "1", "10"), None);
    }
}
