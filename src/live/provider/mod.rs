//! The installed provider as the fetcher for all of its types, and as the judge of what would be planned.

mod built_in;
mod codec;
mod greeting;
mod identity;
mod object;
mod package;
mod process;
mod proposal;
mod proto;
mod schemas;
mod tls;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use prost::Message;
use tokio::sync::OnceCell;

use self::object::Object;
pub use self::package::is_installed;
use self::package::{Cache, Package};
use self::process::{Launcher, Process};
use self::proto::{CAPABILITIES, Method, Protocol, SchemaResponse, refusal};
use self::schemas::ProviderSchemas;
use super::{Fetcher, Live, Question, Reading, Request};
use crate::config::{Environment, LockFile, Workdir};
use crate::model::{Address, ProviderConfig, ProviderSource, ResourceName, Schema, Value, conform};
use crate::state::Change;

/// Providers use this to pick features, and send it in their user agent.
const TERRAFORM_VERSION: &str = "1.15.0";

/// Settings that keep a provider from creating something merely to read: Vault's would mint a child token.
const READ_ONLY_SETTINGS: [(&str, &str); 1] = [("vault", "skip_child_token")];

type Once<T> = OnceCell<Result<T, String>>;

type Configured = Once<Arc<Process>>;

struct Installed {
    package: Package,
    schemas: Once<ProviderSchemas>,
    /// The process that gave the schemas, until a configuration takes it.
    spare: Mutex<Option<Process>>,
}

pub struct Providers {
    launcher: Launcher,
    installed: HashMap<ProviderSource, Installed>,
    configured: Mutex<HashMap<Arc<ProviderConfig>, Arc<Configured>>>,
    objects: Mutex<HashMap<Address, Arc<Object>>>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Providers {
    /// Finds the locked providers. None is run before it is needed.
    pub fn new(workdir: &Workdir, lock: &LockFile, env: &Environment) -> Self {
        let search_path = package::search_path(workdir, env);
        let installed = lock.providers.iter().filter_map(|(source, entry)| {
            let package = Package::find(entry, &search_path)?;
            Some((
                source.clone(),
                Installed {
                    package,
                    schemas: Once::new(),
                    spare: Mutex::default(),
                },
            ))
        });
        let launcher = Launcher {
            dir: workdir.root.clone(),
            env: env.clone(),
        };
        Self {
            launcher,
            installed: installed.collect(),
            configured: Mutex::default(),
            objects: Mutex::default(),
        }
    }

    pub fn has(&self, source: &ProviderSource) -> bool {
        self.installed.contains_key(source)
    }

    pub async fn schema_of(
        &self,
        source: &ProviderSource,
        resource: &ResourceName,
    ) -> Option<Arc<Schema>> {
        Some(
            self.schemas(self.installed.get(source)?)
                .await
                .ok()?
                .resource(resource.mode, &resource.type_name)?
                .0,
        )
    }

    /// `None` unless the object was fetched, and exists.
    pub async fn plan(
        &self,
        question: &Question<'_>,
        validate: bool,
    ) -> Option<Result<Change, String>> {
        let Question {
            instance,
            stored,
            triggered,
            as_live,
        } = *question;
        let must_replace = triggered || stored.tainted;
        let planned = if instance.provider.source.is_built_in() {
            Ok(built_in::plan(instance, &stored.attributes, must_replace))
        } else {
            let object = locked(&self.objects).get(&instance.address).cloned()?;
            if validate && let Err(reason) = object.validate(instance).await {
                return Some(Err(reason));
            }
            object.plan(instance, must_replace, as_live).await
        };
        Some(planned.map(|change| Change {
            reason: triggered.then(|| "replace_by_triggers".into()),
            ..change
        }))
    }

    async fn ask_schemas(process: &Process) -> Result<SchemaResponse, String> {
        let reply: SchemaResponse = process.call(Method::Schema, proto::Empty {}).await?;
        refusal(&reply.diagnostics)?;

        let identities: proto::IdentitySchemasResponse = process
            .call_if_known(Method::IdentitySchemas, proto::Empty {})
            .await?
            .unwrap_or_default();
        refusal(&identities.diagnostics)?;

        Ok(SchemaResponse {
            is_protocol_six: process.protocol == Protocol::Six,
            identities: identities.identities,
            ..reply
        })
    }

    /// Every use of a provider comes through here first, and so through the check of its hash.
    async fn schemas<'a>(&self, installed: &'a Installed) -> Result<&'a ProviderSchemas, String> {
        let load = || async {
            let cache = Cache::of_user();
            let hash = installed.package.verify(&cache)?;
            let key = format!("schemas and identities of {hash}");
            if let Some(cached) = cache
                .read(&key)
                .and_then(|bytes| SchemaResponse::decode(bytes::Bytes::from(bytes)).ok())
            {
                return Ok(ProviderSchemas::new(cached));
            }
            let process = self.launcher.start(&installed.package.executable).await?;
            let response = Self::ask_schemas(&process).await?;
            cache.write(&key, &response.encode_to_vec());
            *locked(&installed.spare) = Some(process);
            Ok(ProviderSchemas::new(response))
        };
        installed
            .schemas
            .get_or_init(load)
            .await
            .as_ref()
            .map_err(String::clone)
    }

    async fn configure(
        &self,
        installed: &Installed,
        config: &ProviderConfig,
    ) -> Result<Arc<Process>, String> {
        let schemas = self.schemas(installed).await?;
        if let Some(why) = config.settings.unknowns().first() {
            return Err(format!("its provider's configuration is not known: {why}"));
        }
        let schema = schemas
            .provider()
            .ok_or("the provider's own schema cannot be read")?;
        let forced = READ_ONLY_SETTINGS
            .iter()
            .filter(|(provider, _)| *provider == config.source.type_name());
        let given = config
            .settings
            .entries()
            .map(|(name, value)| (name.clone(), value.clone()));
        let settings =
            Value::object(given.chain(forced.map(|(_, name)| ((*name).into(), Value::Bool(true)))));
        let settings = codec::encode(
            &proposal::completed(&conform(&settings, None, Some(&schema)), &schema),
            &schema,
        )?;

        let spare = locked(&installed.spare).take();
        let process = match spare {
            Some(process) => process,
            None => {
                let process = self.launcher.start(&installed.package.executable).await?;
                if !schemas
                    .response
                    .capabilities
                    .as_ref()
                    .is_some_and(|can| can.get_provider_schema_optional)
                {
                    Self::ask_schemas(&process).await?;
                }
                process
            }
        };
        let request = proto::ConfigRequest {
            name: TERRAFORM_VERSION.into(),
            config: Some(settings),
            capabilities: CAPABILITIES,
        };
        let reply: proto::Diagnostics = process.call(Method::Configure, request).await?;
        refusal(&reply.diagnostics)
            .map_err(|reason| format!("the provider refused its configuration: {reason}"))?;
        Ok(Arc::new(process))
    }

    async fn read(&self, request: &Request) -> Result<Live, String> {
        locked(&self.objects).remove(&request.address);
        let installed = &self.installed[&request.provider.source];
        let once = locked(&self.configured)
            .entry(request.provider.clone())
            .or_default()
            .clone();
        let process = once
            .get_or_init(|| self.configure(installed, &request.provider))
            .await
            .clone()?;
        let object = Object::read(process, self.schemas(installed).await?, &request.stored).await?;
        if object.live.is_null() {
            return Ok(Live::Gone);
        }
        let live = Live::Read(object.live.clone());
        locked(&self.objects).insert(request.address.clone(), Arc::new(object));
        Ok(live)
    }
}

#[async_trait]
impl Fetcher for Providers {
    fn covers(&self, request: &Request) -> bool {
        self.has(&request.provider.source)
    }

    async fn fetch(&self, request: &Request) -> Result<Reading, String> {
        self.read(request).await.map(Reading::from)
    }
}
