//! The installed provider as the fetcher for all of its types, and as the judge of what would be planned.

mod built_in;
mod codec;
mod greeting;
mod identity;
mod object;
mod package;
mod pool;
mod process;
mod proposal;
mod proto;
mod schemas;
mod tls;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use self::object::Object;
pub use self::package::is_installed;
use self::package::{Cache, Package};
pub use self::pool::ProviderPool;
use self::pool::{Program, locked};
use self::process::Launcher;
use super::{Failure, Live, PlanRequest, Request};
use crate::config::{Environment, LockFile, Workdir};
use crate::model::{Address, ProviderSource, ResourceName, Schema};
use crate::state::{ActionReason, Change};

struct Installed {
    package: Package,
    verified: OnceLock<Result<Program, Failure>>,
}

/// The providers of one root module, and the objects that they have read for it.
pub struct Providers {
    objects: Mutex<HashMap<Address, Arc<Object>>>,
    installed: HashMap<ProviderSource, Installed>,
    launcher: Arc<Launcher>,
    pool: Arc<ProviderPool>,
}

impl Providers {
    /// Finds the locked providers. None is run before it is needed.
    pub fn new(
        pool: &Arc<ProviderPool>,
        workdir: &Workdir,
        lock: &LockFile,
        env: &Environment,
    ) -> Self {
        let search_path = package::search_path(workdir, env);
        let installed = lock.providers.iter().filter_map(|(source, entry)| {
            let package = Package::find(entry, &search_path)?;
            Some((
                source.clone(),
                Installed {
                    package,
                    verified: OnceLock::new(),
                },
            ))
        });

        Self {
            objects: Mutex::default(),
            installed: installed.collect(),
            launcher: Arc::new(Launcher {
                dir: workdir.root.clone(),
                env: env.clone(),
            }),
            pool: pool.clone(),
        }
    }

    pub fn has(&self, source: &ProviderSource) -> bool {
        self.installed.contains_key(source)
    }

    /// Every use of a provider comes through here first, and so through the check of its hash.
    fn program(&self, source: &ProviderSource) -> Result<&Program, Failure> {
        let Some(Installed { package, verified }) = self.installed.get(source) else {
            return Err(Failure::NotInstalled(source.clone()));
        };

        let verify = || {
            Ok(Program {
                hash: package.verify(&Cache::of_user())?,
                executable: package.executable.clone(),
                launcher: self.launcher.clone(),
            })
        };

        verified
            .get_or_init(verify)
            .as_ref()
            .map_err(Failure::clone)
    }

    pub async fn schema_of(
        &self,
        source: &ProviderSource,
        resource: &ResourceName,
    ) -> Option<Arc<Schema>> {
        let schemas = self.pool.schemas(self.program(source).ok()?).await.ok()?;
        let (schema, _version) = schemas.resource(resource.mode, &resource.type_name)?;

        Some(schema)
    }

    pub async fn read(&self, request: &Request) -> Result<Live, Failure> {
        locked(&self.objects).remove(&request.address);

        let program = self.program(&request.provider.source)?;
        let process = self.pool.configured(program, &request.provider).await?;
        let schemas = self.pool.schemas(program).await?;
        let object = Object::read(process, &schemas, &request.stored).await?;
        if object.live.is_null() {
            return Ok(Live::Gone);
        }

        let live = Live::Read(object.live.clone());
        locked(&self.objects).insert(request.address.clone(), Arc::new(object));
        Ok(live)
    }

    /// `None` unless the object was read, and exists.
    pub async fn plan(&self, request: &PlanRequest<'_>) -> Option<Result<Change, Failure>> {
        let PlanRequest {
            instance,
            stored,
            triggered,
            ..
        } = *request;

        let must_replace = triggered || stored.tainted;

        let planned = if instance.provider.source.is_built_in() {
            Ok(built_in::plan(instance, &stored.attributes, must_replace))
        } else {
            let object = locked(&self.objects).get(&instance.address).cloned()?;
            Box::pin(plan_object(&object, request, must_replace)).await
        };

        let reason = triggered.then_some(ActionReason::Requested);
        Some(planned.map(|change| Change { reason, ..change }))
    }
}

async fn plan_object(
    object: &Object,
    request: &PlanRequest<'_>,
    must_replace: bool,
) -> Result<Change, Failure> {
    if request.validate {
        object.validate(request.instance).await?;
    }

    Ok(object
        .plan(request.instance, must_replace, request.as_live)
        .await?)
}
