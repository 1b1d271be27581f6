//! All that an audit reads besides the configuration and the live values. An edit leaves it as it is.

mod accepted;
mod credentials;
pub mod demo;
mod known_objects;
mod loaded_state;
mod options;
mod plan_mismatch;
mod root_module;
mod state_marks;
mod terragrunt;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

pub use self::accepted::{Acceptance, Accepted, NewEntry};
pub use self::known_objects::{AppliedObjects, KnownObjects, Plans};
use self::loaded_state::LoadedState;
pub use self::options::{LiveMode, Options};
pub use self::root_module::{RootModule, workspaces};
use super::Run;
use crate::config::{Configuration, LockFile, Workdir};
use crate::fix::Journal;
use crate::live::{Fetchers, Plugins};
use crate::model::{Diagnostic, ProviderSource, Schema, Value};
use crate::state::{Plan, Schemas, Stored};

#[derive(Clone)]
pub struct Inputs {
    pub directory: Directory,
    pub state: LoadedState,
    pub plan: Option<Arc<Plan>>,
    pub schemas: Schemas,
    /// Some objects are left out.
    pub is_targeted: bool,
    /// Credentials, sensitive outputs, and what is marked in any object, audited or not.
    pub secrets: Vec<Value>,
    pub diagnostics: Vec<Diagnostic>,
    pub fetchers: Arc<Fetchers>,
    pub run: Arc<Run>,
}

#[derive(Clone)]
pub struct Directory {
    pub workdir: Workdir,
    pub lock: LockFile,
    /// Where the records of audits and writes are kept.
    pub data_dir: Option<std::path::PathBuf>,
}

impl Directory {
    pub fn journal(&self) -> Journal {
        Journal::new(&self.workdir.root, self.data_dir.as_deref())
    }
}

impl Inputs {
    pub fn load(run: &Arc<Run>, options: &Options) -> Result<(Self, Configuration), Diagnostic> {
        let _timer = tracing::info_span!("load").entered();
        options.check_standard_input()?;

        let mut diagnostics = Vec::new();
        let root = RootModule::open(options, &mut diagnostics)?;
        let directory = Directory {
            workdir: root.workdir.clone(),
            lock: root.lock.clone(),
            data_dir: options.data_dir.clone(),
        };

        directory.journal().tidy();

        let plugins = Plugins::load(&options.fetchers, &options.env)?;
        let schemas = Schemas::read(options.schema.as_ref())?;
        let plan = options
            .plan
            .as_ref()
            .map(|input| Plan::read(input, root.tool(options)));

        let plan = plan.transpose()?.map(Arc::new);
        diagnostics.extend(plan.as_deref().and_then(Plan::caveat));

        let sources = loaded_state::Sources {
            root: &root,
            options,
            io: &run.io,
            schemas: &schemas,
        };

        let state = LoadedState::read(sources, plan.as_deref(), &mut diagnostics)?;

        let fetchers = run.fetchers(&root.workdir, &root.lock, &options.env, plugins);
        let credentials = root
            .credentials(options)
            .into_iter()
            .chain(fetchers.credentials());

        let mut inputs = Self {
            secrets: state.secrets().chain(credentials).collect(),
            fetchers: Arc::new(fetchers.with_plan(plan.clone())),
            is_targeted: options.is_sample || !options.targets.is_empty(),
            run: run.clone(),
            directory,
            state,
            plan,
            schemas,
            diagnostics,
        };

        inputs.fit_flat_objects();
        Ok((inputs, root.config))
    }

    /// The providers of the state's objects, and whether each is installed.
    pub fn providers(&self) -> BTreeMap<&ProviderSource, bool> {
        let sources = self.state.objects.values().map(|object| &object.provider);
        let plugins = sources.filter(|source| !source.is_built_in());

        plugins
            .map(|source| (source, self.fetchers.has_provider(source)))
            .collect()
    }

    /// Whether the state has a `terraform_data`, which is planned without an installed provider.
    pub fn has_built_in_objects(&self) -> bool {
        let mut objects = self.state.objects.values();
        objects.any(|object| object.address.is_managed() && object.provider.is_built_in())
    }

    /// Gives the attributes of Terraform 0.11 the types that the direct fetchers know of.
    fn fit_flat_objects(&mut self) {
        let objects = self.state.objects.values_mut();

        for object in objects.filter(|object| object.wire.flat.is_some()) {
            if let Some(schema) = self.fetchers.direct_schema(object.address.type_name()) {
                Arc::make_mut(object).fit(Some(&schema));
            }
        }
    }

    /// Takes the schemas of the state's types from the installed providers, and fits the state to them.
    pub fn adopt_provider_schemas(&mut self, cancel: &CancellationToken) {
        let _timer = tracing::info_span!("schemas").entered();
        let Self {
            state,
            schemas,
            fetchers,
            ..
        } = self;

        let mut adopt = |object: &Stored| -> Option<Arc<Schema>> {
            let resource = &object.address.resource;
            let schema = fetchers
                .wait_for(fetchers.provider_schema(&object.provider, resource), cancel)??;
            schemas.insert(&object.provider, resource, schema.clone());
            object.needs_fitting(&schema).then_some(schema)
        };

        let mut by_type = HashMap::new();
        for object in state.objects.values_mut() {
            let resource = &object.address.resource;
            let key = (
                object.provider.clone(),
                resource.mode,
                resource.type_name.clone(),
                object.wire.flat.is_some(),
            );

            if let Some(schema) = by_type.entry(key).or_insert_with(|| adopt(object)) {
                Arc::make_mut(object).fit(Some(schema));
            }
        }
    }
}
