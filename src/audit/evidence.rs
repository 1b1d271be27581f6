//! All that an audit reads besides the configuration. An edit leaves it as it is.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::accepted::Accepted;
use super::states::Site;
use super::{Options, load_rules};
use crate::config::{Configuration, Evaluator, Known, LockFile, Objects, Workdir};
use crate::diagnose::{Rules, Subject};
use crate::fix::Journal;
use crate::live::{Live, Plugins, Registry};
use crate::model::{Address, Diagnostic, InstanceKey, ProviderSource, Str, Value};
use crate::state::{Action, Change, Input, Plan, Schemas, State, Stored};

#[derive(Clone)]
pub struct Evidence {
    pub workdir: Workdir,
    pub lock: LockFile,
    pub schemas: Schemas,
    pub rules: Rules,
    pub plan: Option<Arc<Plan>>,
    /// Under the addresses that they have once moved.
    pub stored: HashMap<Address, Arc<Stored>>,
    /// Where the state came from, for the header.
    pub state_name: String,
    pub serial: Option<u64>,
    pub lineage: Option<String>,
    /// A hash of where the directory's backend keeps the state.
    pub backend_mark: Option<String>,
    /// The objects that the state's backup has otherwise.
    pub backup: HashMap<Address, Value>,
    pub accepted: Accepted,
    pub data_dir: Option<std::path::PathBuf>,
    pub registry: Arc<Registry>,
    /// What the installed providers plan, or why they cannot.
    pub planned: HashMap<Address, Result<Arc<Change>, Arc<str>>>,
    pub changing: Vec<Address>,
    pub is_targeted: bool,
    pub was_applied: bool,
    /// Sensitive outputs, and what is marked in any object, audited or not.
    pub secrets: Vec<Value>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Evidence {
    pub fn load(options: &Options) -> Result<(Self, Configuration), Diagnostic> {
        let state_input = options.state.clone().map(Input::from);
        if [&state_input, &options.plan, &options.schema]
            .iter()
            .filter(|input| ***input == Some(Input::Stdin))
            .count()
            > 1
        {
            return Err(Diagnostic::error(
                "only one of --state, --plan and --schema can read standard input",
            ));
        }
        let mut diagnostics = Vec::new();
        let site = Site::open(options, &mut diagnostics)?;
        Journal::new(&site.workdir.root, options.data_dir.as_deref()).tidy();

        let plugins = Plugins::load(&options.fetchers, &options.env)?;
        let schemas = Schemas::read(options.schema.as_ref())?;
        let plan = options
            .plan
            .as_ref()
            .map(|input| Plan::read(input, site.tool(options)))
            .transpose()?
            .map(Arc::new);
        diagnostics.extend(plan.as_deref().and_then(Plan::caveat));
        let (mut state, state_name) = site.state(options, &schemas, &mut diagnostics)?;
        let credentials = site.credentials(options);
        let backup = site
            .backup(options, &schemas)
            .into_iter()
            .flat_map(|backup| backup.objects);
        let rules = load_rules(&options.rules, &options.env)?;
        let backend_mark = site.backend_mark(options);
        let backup: Vec<Stored> = backup.collect();
        let Site {
            workdir,
            lock,
            config,
            ..
        } = site;
        relocate(&mut state, &config, plan.as_deref());
        if let Some(plan) = &plan {
            diagnostics.extend(super::foreign::mismatch(plan, &state, &state_name)?);
        }
        let from_plan = plan
            .iter()
            .flat_map(|plan| plan.stored.objects.iter().cloned());
        let stored: HashMap<_, _> = from_plan
            .chain(state.objects)
            .map(|object| (object.address.clone(), Arc::new(object)))
            .collect();
        let marked = stored.values().flat_map(|object| {
            object
                .sensitive
                .iter()
                .filter_map(|path| object.attributes.at(path))
        });
        let outputs = plan
            .iter()
            .flat_map(|plan| plan.stored.sensitive_outputs.clone())
            .chain(state.sensitive_outputs);
        let is_other = |old: &Stored| {
            stored
                .get(&old.address)
                .is_some_and(|new| new.attributes != old.attributes)
        };
        let mut evidence = Self {
            secrets: marked.cloned().chain(outputs).chain(credentials).collect(),
            registry: Arc::new(Registry::new(
                &workdir,
                &lock,
                &options.env,
                plugins,
                plan.clone(),
                options.cancel.clone(),
            )?),
            planned: HashMap::new(),
            changing: Vec::new(),
            is_targeted: options.is_sample || !options.targets.is_empty(),
            was_applied: options.was_applied,
            rules: if options.no_rules {
                rules.switched_off()
            } else {
                rules
            },
            backup: backup
                .into_iter()
                .filter(is_other)
                .map(|object| (object.address, object.attributes))
                .collect(),
            lineage: state.lineage,
            backend_mark,
            accepted: Accepted::default(),
            data_dir: options.data_dir.clone(),
            serial: state.serial,
            workdir,
            lock,
            schemas,
            plan,
            stored,
            state_name,
            diagnostics,
        };
        evidence.secrets.extend(evidence.registry.credentials());
        evidence.adopt_schemas(false);

        let mut warnings = Vec::new();
        evidence.accepted = Accepted::read(&evidence, &mut warnings)?;
        evidence.diagnostics.extend(warnings);

        Ok((evidence, config))
    }

    /// Takes the plan's value of a variable only where the files give another, since a file's value can be edited.
    pub fn planned_variables(&self, config: &Configuration) -> BTreeMap<Str, Value> {
        let mut all = self
            .plan
            .as_ref()
            .map(|plan| plan.variables.clone())
            .unwrap_or_default();
        if !all.is_empty() {
            let own = Evaluator::new(config, self).root_variables();
            let config = config.with_inputs(|inputs| inputs.planned = all.clone());
            let planned = Evaluator::new(&config, self).root_variables();
            all.retain(|name, _| own.get(name) != planned.get(name));
        }
        all
    }

    /// The providers of the state's objects, and whether each is installed.
    pub fn providers(&self) -> BTreeMap<&ProviderSource, bool> {
        let sources = self
            .stored
            .values()
            .map(|object| &object.provider)
            .filter(|source| !source.is_built_in());
        sources
            .map(|source| (source, self.registry.has_provider(source)))
            .collect()
    }

    /// Fits the state to the schemas of its types: the installed providers', or else what the fetchers know.
    pub fn adopt_schemas(&mut self, from_providers: bool) {
        let mut seen = HashMap::new();
        for object in self
            .stored
            .values_mut()
            .filter(|object| from_providers || object.wire.flat.is_some())
        {
            let resource = &object.address.resource;
            let key = (
                object.provider.clone(),
                resource.mode,
                resource.type_name.clone(),
                object.wire.flat.is_some(),
            );
            let fitting = seen.entry(key).or_insert_with(|| {
                let schema = match from_providers {
                    true => self.registry.provider_schema(&object.provider, resource),
                    false => self.registry.schema(&resource.type_name),
                }?;
                if from_providers {
                    self.schemas
                        .insert(&object.provider, resource, schema.clone());
                }
                Some(schema).filter(|schema| object.needs_fitting(schema))
            });
            if let Some(schema) = fitting {
                Arc::make_mut(object).fit(Some(schema));
            }
        }
    }

    /// The provider's word replaces a plan file's.
    pub fn attach_plan(&self, subject: &mut Subject) {
        if let Some(answer) = self.planned.get(&subject.address) {
            (subject.change, subject.plan_failure) = (answer.clone().ok(), answer.clone().err());
            subject.planned_for = None;
        }
    }

    /// Terraform moves an object by itself when `count` is added to its block or taken from it.
    pub fn stored_for(&self, address: &Address) -> Option<&Arc<Stored>> {
        self.stored.get(address).or_else(|| {
            let key = match address.key {
                None => Some(InstanceKey::Index(0)),
                Some(InstanceKey::Index(0)) => None,
                Some(_) => return None,
            };
            self.stored.get(&Address {
                key,
                ..address.clone()
            })
        })
    }

    /// A plan says nothing of an object that has changed since the plan read it.
    pub fn drop_outdated_change(&self, subject: &mut Subject) {
        let Some(refreshed) = self
            .plan
            .as_ref()
            .and_then(|plan| plan.refreshed.get(&subject.address))
        else {
            return;
        };
        let has_changed = match (&subject.live, refreshed) {
            (Live::Read(live), Some(refreshed)) => {
                live != refreshed && crate::diagnose::contradicts(live, refreshed)
            }
            (Live::Read(_), None) | (Live::Gone, Some(_)) => true,
            _ => false,
        };
        if has_changed {
            subject.change = None;
        }
    }
}

fn relocate(state: &mut State, config: &Configuration, plan: Option<&Plan>) {
    let changes = plan.into_iter().flat_map(|plan| &plan.changes);
    let moves: HashMap<&str, &Address> = changes
        .filter_map(|(to, change)| Some((change.moved_from.as_deref()?, to)))
        .collect();
    for object in state.objects.iter_mut().filter(|_| !moves.is_empty()) {
        if let Some(to) = moves.get(object.address.to_string().as_str()) {
            object.address = Address::clone(to);
        }
    }
    config.apply_moves(
        state
            .objects
            .iter_mut()
            .map(|object| &mut object.address)
            .collect(),
    );
}

impl Objects for Evidence {
    fn changing(&self) -> &[Address] {
        &self.changing
    }

    fn get(&self, address: &Address) -> Option<Known<'_>> {
        let schema = |provider| {
            self.schemas
                .get(provider, &address.resource)
                .map(|schema| &**schema)
        };
        if let Some(Ok(change)) = self.planned.get(address) {
            let value = Some(change.successor.as_ref().unwrap_or(&change.after))
                .filter(|value| !value.is_null())?;
            let sensitive = &self.stored_for(address)?.sensitive;
            return Some(Known {
                value,
                sensitive,
                schema: schema(&change.provider),
                planned: true,
            });
        }
        let plan = self.plan.as_deref();
        if let Some(change) = plan
            .and_then(|plan| plan.changes.get(address))
            .filter(|change| change.action != Action::Delete && change.after.as_object().is_some())
        {
            return Some(Known {
                value: &change.after,
                sensitive: &change.sensitive,
                schema: schema(&change.provider),
                planned: true,
            });
        }
        let stored = self.stored_for(address)?;
        // A plan reads data sources anew.
        let reread = plan.and_then(|plan| plan.refreshed.get(address)?.as_ref());
        let value = reread.unwrap_or(&stored.attributes);
        Some(Known {
            value,
            sensitive: &stored.sensitive,
            schema: schema(&stored.provider),
            planned: reread.is_some(),
        })
    }
}
