//! The provider processes and schemas of one run, which its audits share.

use std::collections::HashMap;
use std::hash::Hash;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use prost::Message;
use tokio::sync::OnceCell;

use super::package::Cache;
use super::process::{Launcher, Process};
use super::proto::{self, CAPABILITIES, DynamicValue, Method, Protocol, SchemaResponse, refusal};
use super::schemas::ProviderSchemas;
use super::{codec, proposal};
use crate::live::Failure;
use crate::model::{ProviderConfig, Value, conform};
use crate::system::locked;

/// Providers use this to pick features, and send it in their user agent.
const TERRAFORM_VERSION: &str = "1.15.0";
/// Settings that keep a provider from creating something merely to read: Vault's would mint a child token.
const READ_ONLY_SETTINGS: [(&str, &str); 1] = [("vault", "skip_child_token")];

/// A package that has passed the check against a lock file, and how it is to be started.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Program {
    pub hash: String,
    pub executable: PathBuf,
    pub launcher: Arc<Launcher>,
}

/// Providers are stopped when this is dropped.
#[derive(Default)]
pub struct ProviderPool {
    /// By the hash of the package.
    schemas: OncePerKey<String, ProviderSchemas>,
    /// A process gets one directory, one environment and one configuration, so credentials never cross.
    configured: OncePerKey<(Program, Arc<ProviderConfig>), Process>,
    /// For the calls that need no configuration.
    bare: OncePerKey<Program, Process>,
    /// The processes that gave the schemas, until a configuration takes them.
    spare: Mutex<HashMap<Program, Process>>,
}

type Slot<V> = Arc<OnceCell<Result<Arc<V>, Failure>>>;

/// Whoever asks first does the work, and the others wait for it. No lock is held meanwhile.
struct OncePerKey<K, V>(Mutex<HashMap<K, Slot<V>>>);

impl<K, V> Default for OncePerKey<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V> OncePerKey<K, V> {
    /// The work is boxed, as it is large and nearly every caller only waits for it.
    async fn get<Work: Future<Output = Result<V, Failure>>>(
        &self,
        key: K,
        make: impl FnOnce() -> Work,
    ) -> Result<Arc<V>, Failure> {
        let slot = locked(&self.0).entry(key).or_default().clone();
        let made = slot.get_or_init(|| async { Box::pin(make()).await.map(Arc::new) });

        made.await.clone()
    }
}

impl ProviderPool {
    pub(super) async fn schemas(&self, program: &Program) -> Result<Arc<ProviderSchemas>, Failure> {
        self.schemas
            .get(program.hash.clone(), || self.load_schemas(program))
            .await
    }

    pub(super) async fn configured(
        &self,
        program: &Program,
        config: &Arc<ProviderConfig>,
    ) -> Result<Arc<Process>, Failure> {
        let key = (program.clone(), config.clone());
        self.configured
            .get(key, || self.configure(program, config))
            .await
    }

    /// A process that has no credentials, for functions and for converting states.
    pub(super) async fn bare(&self, program: &Program) -> Result<Arc<Process>, Failure> {
        let start = || async {
            self.unconfigured(program, &*self.schemas(program).await?)
                .await
        };
        self.bare.get(program.clone(), start).await
    }

    async fn load_schemas(&self, program: &Program) -> Result<ProviderSchemas, Failure> {
        let cache = Cache::of_user();
        let key = format!("schemas, identities and functions of {}", program.hash);
        let cached = cache.read(&key).map(bytes::Bytes::from);
        if let Some(response) = cached.and_then(|bytes| SchemaResponse::decode(bytes).ok()) {
            return Ok(ProviderSchemas::new(response));
        }

        let process = program.launcher.start(&program.executable).await?;
        let response = ask_schemas(&process).await?;
        cache.write(&key, &response.encode_to_vec());

        locked(&self.spare).insert(program.clone(), process);
        Ok(ProviderSchemas::new(response))
    }

    async fn configure(
        &self,
        program: &Program,
        config: &ProviderConfig,
    ) -> Result<Process, Failure> {
        let schemas = self.schemas(program).await?;
        let settings = encoded_settings(config, &schemas)?;
        let process = self.unconfigured(program, &schemas).await?;

        let request = proto::ConfigRequest {
            name: TERRAFORM_VERSION.into(),
            config: Some(settings),
            capabilities: CAPABILITIES,
        };

        let reply: proto::Diagnostics = process.call(Method::Configure, request).await?;
        refusal(&reply.diagnostics)
            .map_err(|reason| format!("the provider refused its configuration: {reason}"))?;

        Ok(process)
    }

    async fn unconfigured(
        &self,
        program: &Program,
        schemas: &ProviderSchemas,
    ) -> Result<Process, Failure> {
        let spare = locked(&self.spare).remove(program);
        if let Some(process) = spare {
            return Ok(process);
        }

        let process = program.launcher.start(&program.executable).await?;
        let capabilities = schemas.response.capabilities.as_ref();
        if !capabilities.is_some_and(|can| can.get_provider_schema_optional) {
            ask_schemas(&process).await?;
        }

        Ok(process)
    }
}

async fn ask_schemas(process: &Process) -> Result<SchemaResponse, String> {
    let reply: SchemaResponse = process.call(Method::Schema, proto::Empty {}).await?;
    refusal(&reply.diagnostics)?;

    let identities = process
        .call_if_known(Method::IdentitySchemas, proto::Empty {})
        .await?;

    let identities: proto::IdentitySchemasResponse = identities.unwrap_or_default();
    refusal(&identities.diagnostics)?;

    Ok(SchemaResponse {
        is_protocol_six: process.protocol == Protocol::Six,
        identities: identities.identities,
        ..reply
    })
}

fn encoded_settings(
    config: &ProviderConfig,
    schemas: &ProviderSchemas,
) -> Result<DynamicValue, Failure> {
    if let Some(why) = config.settings.unknowns().first() {
        return Err(Failure::UnknownProviderSettings(Arc::clone(why)));
    }

    let schema = schemas
        .provider()
        .ok_or("the provider's own schema cannot be read")?;

    let given = config
        .settings
        .entries()
        .map(|(name, value)| (name.clone(), value.clone()));

    let forced = READ_ONLY_SETTINGS
        .iter()
        .filter(|(provider, _)| *provider == config.source.type_name())
        .map(|(_, name)| ((*name).into(), Value::Bool(true)));

    let settings = conform(&Value::object(given.chain(forced)), None, Some(&schema));
    Ok(codec::encode(
        &proposal::completed(&settings, &schema),
        &schema,
    )?)
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn those_who_ask_at_once_share_one_result_for_each_key() {
        let pool = OncePerKey::default();
        let made = Cell::new(0);
        let make = || async {
            tokio::task::yield_now().await;
            made.set(made.get() + 1);
            Ok(())
        };

        let asked = ["a", "a", "b"].map(|key| pool.get(key, make));
        let runtime = tokio::runtime::Builder::new_current_thread().build();
        let all = runtime
            .unwrap()
            .block_on(futures::future::try_join_all(asked))
            .unwrap();

        assert_eq!(made.get(), 2);
        assert!(Arc::ptr_eq(&all[0], &all[1]) && !Arc::ptr_eq(&all[0], &all[2]));
    }
}
