//! Reads the outputs of a unit's dependencies from their states.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::failure::{Failure, UnreadState};
use super::stand_in::Question;
use crate::config::terragrunt::{Rendered, Unit};
use crate::config::{Configuration, Environment, LockFile, VariableSources, Workdir};
use crate::model::{Diagnostic, Str, Value};
use crate::state::encrypted::Envelope;
use crate::state::input::{Format, Text};
use crate::state::{Declaration, Store, Tool};
use crate::system::Io;

/// The same in a state and in what `terraform output -json` prints.
#[derive(Deserialize, Serialize)]
struct Output {
    value: Box<RawValue>,
    r#type: Box<RawValue>,
    #[serde(default)]
    sensitive: bool,
}

#[derive(Deserialize)]
struct StateFile {
    #[serde(default)]
    outputs: BTreeMap<String, Output>,
}

/// Answers the questions of one rendering, and keeps track of them.
pub struct Dependencies<'a> {
    unit: &'a Unit,
    env: &'a Environment,
    download_dir: PathBuf,
    /// The folders of the download directory in which Terragrunt asked.
    asked_in: BTreeSet<String>,
    /// Whether one of the states has no outputs, so that Terragrunt takes the mocks.
    found_none: bool,
    pub sensitive_outputs: Vec<Value>,
}

impl<'a> Dependencies<'a> {
    pub fn new(unit: &'a Unit, env: &'a Environment, download_dir: PathBuf) -> Self {
        Self {
            unit,
            env,
            download_dir,
            asked_in: BTreeSet::new(),
            found_none: false,
            sensitive_outputs: Vec::new(),
        }
    }

    pub fn answer(&mut self, question: Question) -> Result<(), Failure> {
        let place = question.dir.strip_prefix(&self.download_dir);
        let mut parts = place.unwrap_or(&question.dir).iter();
        let folder = parts.next().unwrap_or_default().to_string_lossy();

        let unread = |error, settings| {
            Failure::UnreadDependency(Box::new(UnreadState {
                error,
                env: question.env.clone(),
                settings,
            }))
        };

        let module = self
            .module(&question, &folder, parts.as_path())
            .map_err(|error| unread(error, Value::Null))?;
        let outputs = module
            .outputs(&question.env)
            .map_err(|error| unread(error, module.backend.settings.clone()))?;

        for output in outputs.values().filter(|output| output.sensitive) {
            let secret: Option<Value> = serde_json::from_str(output.value.get()).ok();
            self.sensitive_outputs.extend(secret);
        }

        self.found_none |= outputs.is_empty();
        self.asked_in.insert(folder.into_owned());

        question.answer(serde_json::to_string(&outputs).map_err(std::io::Error::from)?);
        Ok(())
    }

    /// The scratch copy, unless the dependency's own cache knows more: a local state, or what `init` was given.
    fn module(
        &self,
        question: &Question,
        folder: &str,
        ending: &Path,
    ) -> Result<Module, Diagnostic> {
        let workspace = question.env.get("TF_WORKSPACE");
        let scratch = Workdir::at(question.dir.clone(), workspace, &question.env);
        let scratch = Module::open(scratch, &question.env)?;

        // For a `remote_state` block, Terragrunt makes a folder that holds only the backend and has a random name.
        if ending.as_os_str().is_empty() {
            return Ok(scratch);
        }

        let cache = self
            .unit
            .neighbour(folder)
            .and_then(|unit| Workdir::of_unit(&unit, Some(ending), workspace, self.env).ok());

        match cache {
            Some(cache) if scratch.backend.is_local() || cache.data_dir.is_dir() => {
                Module::open(cache, &question.env)
            }
            _ => Ok(scratch),
        }
    }

    /// The dependencies whose mocks may be in `rendered`. Terragrunt takes those whenever it gets no outputs.
    pub fn maybe_mocked(&self, rendered: &Rendered) -> Vec<Str> {
        let dependencies = rendered.dependencies();
        let folders: BTreeSet<String> = dependencies
            .iter()
            .map(|dependency| self.unit.name_in_cache_of(&dependency.path))
            .collect();

        // A folder with a random name does not say whose it is, so those can only be counted.
        let unasked = folders.difference(&self.asked_in).count();
        let is_random = |folder: &&String| folder.bytes().all(|byte| byte.is_ascii_digit());
        let nameless = self.asked_in.iter().filter(is_random).count();
        let missed_some = unasked > nameless;

        dependencies
            .into_iter()
            .filter(|dependency| missed_some || (self.found_none && dependency.has_mocks))
            .map(|dependency| dependency.name)
            .collect()
    }
}

struct Module {
    workdir: Workdir,
    config: Configuration,
    backend: Declaration,
    tofu: Option<bool>,
}

impl Module {
    fn open(workdir: Workdir, env: &Environment) -> Result<Self, Diagnostic> {
        let tofu = LockFile::read(&workdir.root)?.by_tofu;
        let home = env.get("HOME").map(PathBuf::from);
        let config = Configuration::load(&workdir, VariableSources::new(env, &[]), home, tofu);

        Ok(Self {
            backend: Declaration::of_directory(&workdir, &config)?,
            workdir,
            config,
            tofu,
        })
    }

    fn outputs(&self, env: &Environment) -> Result<BTreeMap<String, Output>, Diagnostic> {
        let tool = Tool {
            workdir: &self.workdir,
            env,
            tofu: self.tofu,
        };

        let io = Io::new(env)?;
        let (bytes, place) = Store::open(&self.backend, tool, &io).read()?;
        let mut text = Text::decode(&bytes, place, Format::State)?;

        if text.is_encrypted() {
            let envelope: Envelope = text.parse()?;
            let bytes = envelope.open(&self.config.passphrases(env));
            let bytes = bytes.map_err(|reason| {
                Diagnostic::error(format!("it is encrypted by OpenTofu, and {reason}"))
            })?;

            text = Text::decode(&bytes, text.name, Format::State)?;
        }

        Ok(text.parse::<StateFile>()?.outputs)
    }
}
