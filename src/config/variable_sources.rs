//! Values for the root module's variables, in Terraform's order of precedence.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use path_clean::PathClean;

use super::files::{Files, Role};
use super::module::Module;
use super::syntax::Attribute;
use super::{Environment, Workdir};
use crate::model::{Diagnostic, Str, Value};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum VarFlag {
    Value { name: String, text: String },
    File(PathBuf),
}

impl VarFlag {
    /// Reads `NAME=VALUE`.
    pub fn value(argument: &str) -> Option<Self> {
        let (name, text) = argument.split_once('=')?;
        Some(Self::Value {
            name: name.trim().to_owned(),
            text: text.to_owned(),
        })
    }
}

#[derive(Clone, Default)]
pub struct VariableSources {
    environment: Vec<(String, String)>,
    flags: Vec<VarFlag>,
    /// Values that a plan was made with. They beat the files, and lose to flags.
    pub planned: BTreeMap<Str, Value>,
}

#[derive(Clone)]
pub(super) enum Assignment {
    File(Attribute),
    /// From the environment or a flag, which `from` names. The variable's type says how to read it.
    Text {
        text: String,
        from: String,
    },
    Planned(Value),
    /// Something may have set it, out of our sight.
    Unknown(String),
}

impl VariableSources {
    pub fn new(env: &Environment, flags: &[VarFlag]) -> Self {
        let variables = env
            .0
            .iter()
            .filter_map(|(name, text)| Some((name.strip_prefix("TF_VAR_")?.into(), text.clone())));

        // Terraform puts these before the command line's own arguments, the more specific ones first.
        let injected = ["TF_CLI_ARGS_plan", "TF_CLI_ARGS"]
            .into_iter()
            .filter_map(|name| shlex::split(env.get(name)?));

        let flags = injected
            .flat_map(variable_flags)
            .chain(flags.iter().cloned())
            .collect();

        Self {
            environment: variables.collect(),
            flags,
            planned: BTreeMap::new(),
        }
    }

    /// Loads `path` before the files that the flags name.
    pub fn add_file(&mut self, path: &Path) {
        self.flags.insert(0, VarFlag::File(path.to_owned()));
    }

    /// Loads `other`, or nothing, in the place of the file that a flag names.
    pub fn replace_file(&mut self, chosen: &Path, other: Option<&Path>) {
        let replaced = |flag: VarFlag| match flag {
            VarFlag::File(path) if path == chosen => other.map(|other| VarFlag::File(other.into())),
            flag => Some(flag),
        };

        self.flags = self.flags.drain(..).filter_map(replaced).collect();
    }

    pub(super) fn chosen_files(&self) -> Vec<PathBuf> {
        let file = |flag: &VarFlag| match flag {
            VarFlag::File(path) => Some(path.clone()),
            VarFlag::Value { .. } => None,
        };

        self.flags.iter().filter_map(file).collect()
    }

    /// The winning assignment of each variable, and the files of values that were loaded.
    pub(super) fn assign(
        &self,
        root: &Module,
        workdir: &Workdir,
        files: &mut Files,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> (BTreeMap<Str, Assignment>, Vec<PathBuf>) {
        let mut assigner = Assigner {
            root,
            workdir,
            files,
            diagnostics,
            winners: BTreeMap::new(),
            loaded: Vec::new(),
        };

        if workdir.terragrunt_unit.is_some() {
            assigner.all_unknown(
                "Terragrunt may set it; run `terragrunt exec -- tfsettle` or pass --var",
            );
        }

        for (name, text) in &self.environment {
            assigner.text(name, text, format!("TF_VAR_{name}"));
        }

        assigner.automatic_files();

        for (name, value) in &self.planned {
            let assignment = Assignment::Planned(value.clone());
            assigner.winners.insert(name.clone(), assignment);
        }

        for flag in &self.flags {
            match flag {
                VarFlag::File(path) => assigner.file(path),
                VarFlag::Value { name, text } => assigner.var_flag(name, text),
            }
        }

        (assigner.winners, assigner.loaded)
    }
}

fn variable_flags(words: Vec<String>) -> Vec<VarFlag> {
    let mut words = words.into_iter();
    let mut flags = Vec::new();
    while let Some(word) = words.next() {
        let (flag, attached) = match word.split_once('=') {
            Some((flag, argument)) => (flag, Some(argument)),
            None => (word.as_str(), None),
        };

        let mut argument = || attached.map(str::to_owned).or_else(|| words.next());
        flags.extend(match flag.trim_start_matches('-') {
            "var" => argument().and_then(|argument| VarFlag::value(&argument)),
            "var-file" => argument().map(|path| VarFlag::File(path.into())),
            _ => None,
        });
    }

    flags
}

struct Assigner<'a> {
    root: &'a Module,
    workdir: &'a Workdir,
    files: &'a mut Files,
    diagnostics: &'a mut Vec<Diagnostic>,
    winners: BTreeMap<Str, Assignment>,
    loaded: Vec<PathBuf>,
}

impl Assigner<'_> {
    fn text(&mut self, name: &str, text: &str, from: String) {
        let text = text.to_owned();
        self.winners
            .insert(name.into(), Assignment::Text { text, from });
    }

    fn var_flag(&mut self, name: &str, text: &str) {
        let may_be_declared =
            self.root.variables.contains_key(name) || self.root.broken_file.is_some();

        if may_be_declared {
            self.text(name, text, "--var".into());
        } else {
            let summary = format!("--var sets \"{name}\", which the root module does not declare");
            self.diagnostics.push(Diagnostic::error(summary));
        }
    }

    fn all_unknown(&mut self, reason: &str) {
        for name in self.root.variables.keys() {
            let unknown = Assignment::Unknown(format!("var.{name} is not known: {reason}"));
            self.winners.insert(name.clone(), unknown);
        }
    }

    /// The files that Terraform loads unasked.
    fn automatic_files(&mut self) {
        let names = self.files.list(Path::new(".")).unwrap_or_default();
        let standard = names
            .iter()
            .filter(|name| matches!(name.as_str(), "terraform.tfvars" | "terraform.tfvars.json"));
        let automatic = names
            .iter()
            .filter(|name| name.trim_end_matches(".json").ends_with(".auto.tfvars"));

        for name in standard.chain(automatic) {
            self.file(Path::new(name));
        }
    }

    fn file(&mut self, path: &Path) {
        let path = path
            .strip_prefix(&self.workdir.root)
            .unwrap_or(path)
            .clean();

        let editable = path.is_absolute() || !self.workdir.is_copy();
        match self.files.parse(&path, Role::Values, editable) {
            Ok(body) => {
                for attribute in &body.attributes {
                    let assignment = Assignment::File(attribute.clone());
                    self.winners.insert(attribute.name.clone(), assignment);
                }
            }
            Err(error) => {
                self.diagnostics.push(error);
                self.all_unknown(&format!("{} did not load", path.display()));
            }
        }

        self.loaded.push(path);
    }
}
