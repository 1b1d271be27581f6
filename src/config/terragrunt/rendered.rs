//! What `terragrunt render` prints: a unit's configuration, with its includes, functions and dependencies resolved.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::inputs::Input;
use crate::model::{Str, Value};

/// Any part of it can be a secret.
pub struct Rendered(Value);

/// An `extra_arguments` block that applies to `plan`.
#[derive(Clone)]
pub struct ExtraArguments {
    pub arguments: Vec<String>,
    pub required_var_files: Vec<PathBuf>,
    pub optional_var_files: Vec<PathBuf>,
    pub env_vars: BTreeMap<String, String>,
}

/// A `dependency` block whose outputs are read.
pub struct Dependency {
    pub name: Str,
    pub path: PathBuf,
    pub has_mocks: bool,
}

/// A `generate` block that is not disabled.
pub(super) struct Generated<'a> {
    pub path: &'a str,
    pub contents: &'a str,
    /// A file that is there already stays as it is.
    pub keeps_existing: bool,
}

impl Rendered {
    /// The document ends the output. What `run_cmd` has printed comes before it, also within the same line.
    pub fn parse(output: &str) -> Option<Self> {
        let line = output.trim_end().lines().next_back()?;
        let mut starts = line.match_indices("{\"").map(|(at, _)| at);
        let document: Value = starts.find_map(|at| serde_json::from_str(&line[at..]).ok())?;

        document.get("inputs")?;
        Some(Self(document))
    }

    fn at(&self, keys: &[&str]) -> &Value {
        keys.iter().fold(&self.0, |value, key| member(value, key))
    }

    /// An empty string counts as unset.
    fn text(&self, keys: &[&str]) -> Option<&str> {
        self.at(keys).as_str().filter(|text| !text.is_empty())
    }

    pub fn source(&self) -> Option<&str> {
        self.text(&["terraform", "source"])
    }

    pub fn download_dir(&self) -> Option<&str> {
        self.text(&["download_dir"])
    }

    pub fn program(&self) -> Option<&str> {
        self.text(&["terraform_binary"])
    }

    pub fn inputs(&self) -> BTreeMap<Str, Input> {
        let inputs = self.at(&["inputs"]).entries();
        inputs
            .map(|(name, value)| (name.clone(), Input::new(value)))
            .collect()
    }

    /// Rendering loses the order of the blocks.
    pub fn extra_arguments(&self) -> Vec<ExtraArguments> {
        let blocks = self.at(&["terraform", "extra_arguments"]).entries();
        let applies = |block: &&Value| texts(member(block, "commands")).any(|name| name == "plan");

        let blocks = blocks.map(|(_, block)| block);
        blocks.filter(applies).map(ExtraArguments::new).collect()
    }

    pub fn dependencies(&self) -> Vec<Dependency> {
        let is_read = |block: &Value| {
            *member(block, "enabled") != Value::Bool(false) && !is_set(block, "skip")
        };

        let blocks = self.at(&["dependency"]).entries();
        blocks
            .filter(|(_, block)| is_read(block))
            .map(|(name, block)| Dependency {
                name: name.clone(),
                path: text_of(block, "config_path").into(),
                has_mocks: !member(block, "mock_outputs").is_null(),
            })
            .collect()
    }

    /// Whether the `remote_state` block agrees with a backend. Each has settings that the other lacks.
    pub fn agrees_with_backend(&self, kind: &str, settings: &Value) -> bool {
        let Some(rendered_kind) = self.text(&["remote_state", "backend"]) else {
            return true;
        };

        let differs = |(name, rendered): (&Str, &Value)| {
            let in_use = member(settings, name).scalar_text();
            let both = in_use.zip(rendered.scalar_text());
            both.is_some_and(|(in_use, rendered)| in_use != rendered)
        };

        let mut rendered_settings = self.at(&["remote_state", "config"]).entries();
        rendered_kind == kind && !rendered_settings.any(differs)
    }

    /// The file that the `remote_state` block generates.
    pub(super) fn backend_file(&self) -> Option<&str> {
        self.text(&["remote_state", "generate", "path"])
    }

    pub(super) fn generated(&self) -> impl Iterator<Item = Generated<'_>> {
        let blocks = self.at(&["generate"]).entries().map(|(_, block)| block);

        blocks
            .filter(|block| !is_set(block, "disable"))
            .map(|block| Generated {
                path: text_of(block, "path"),
                contents: text_of(block, "contents"),
                keeps_existing: text_of(block, "if_exists") == "skip",
            })
    }

    /// Patterns of files that are not copied.
    pub(super) fn excluded(&self) -> impl Iterator<Item = &str> {
        texts(self.at(&["terraform", "exclude_from_copy"]))
    }
}

impl ExtraArguments {
    fn new(block: &Value) -> Self {
        let list = |name| texts(member(block, name));
        let env_vars = member(block, "env_vars")
            .entries()
            .filter_map(|(name, value)| Some((name.to_string(), value.as_str()?.to_owned())));

        Self {
            arguments: list("arguments").map(String::from).collect(),
            required_var_files: list("required_var_files").map(PathBuf::from).collect(),
            optional_var_files: list("optional_var_files").map(PathBuf::from).collect(),
            env_vars: env_vars.collect(),
        }
    }
}

fn member<'a>(object: &'a Value, name: &str) -> &'a Value {
    object.get(name).unwrap_or(&Value::Null)
}

fn text_of<'a>(object: &'a Value, name: &str) -> &'a str {
    member(object, name).as_str().unwrap_or_default()
}

fn is_set(object: &Value, name: &str) -> bool {
    *member(object, name) == Value::Bool(true)
}

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.items().iter().filter_map(Value::as_str)
}
