//! The installed provider as the fetcher for all of its types, and as the judge of what would be planned.

mod built_in;
mod codec;
mod data;
mod functions;
mod greeting;
mod identity;
mod marks;
mod object;
mod package;
mod pool;
mod prior;
mod process;
mod proposal;
mod proto;
mod release;
mod release_spec;
mod schemas;
mod throttle;
mod tls;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use self::data::Lease;
use self::object::Object;
pub use self::package::is_installed;
use self::package::{Cache, Package};
use self::pool::Program;
pub use self::pool::ProviderPool;
use self::process::{Launcher, Process};
pub use self::release::{Release, ReleaseFinder};
pub use self::release_spec::ReleaseSpec;
use self::schemas::ProviderSchemas;
use super::{Before, Failure, Live, PlanRequest, Request};
use crate::config::{CallError, Environment, Instance, LockFile, Workdir};
use crate::model::{
    Address, Mode, ProviderConfig, ProviderSource, ResourceName, Schema, Typed, Value,
};
use crate::state::{ActionReason, Change, Stored};
use crate::system::locked;

struct Installed {
    package: Package,
    verified: OnceLock<Result<Program, Failure>>,
}

/// The providers of one root module, and the objects that they have read for it.
pub struct Providers {
    objects: Mutex<HashMap<Address, Arc<Object>>>,
    leases: Mutex<Vec<Lease>>,
    installed: HashMap<ProviderSource, Installed>,
    /// It takes the place of the locked release of its provider.
    tried: Option<Release>,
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
        parallelism: usize,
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
            leases: Mutex::default(),
            installed: installed.collect(),
            tried: None,
            launcher: Arc::new(Launcher {
                dir: workdir.root.clone(),
                env: env.clone(),
                parallelism,
            }),
            pool: pool.clone(),
        }
    }

    /// Runs `release` in place of the locked one.
    pub fn substitute(&mut self, release: &Release) {
        let installed = Installed {
            package: release.package.clone(),
            verified: OnceLock::new(),
        };

        self.installed.insert(release.source.clone(), installed);
        self.tried = Some(release.clone());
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

    async fn configured(
        &self,
        config: &Arc<ProviderConfig>,
    ) -> Result<(Arc<Process>, Arc<ProviderSchemas>), Failure> {
        let program = self.program(&config.source)?;
        let process = self.pool.configured(program, config).await?;

        Ok((process, self.pool.schemas(program).await?))
    }

    async fn bare(
        &self,
        source: &ProviderSource,
    ) -> Result<(Arc<Process>, Arc<ProviderSchemas>), Failure> {
        let program = self.program(source)?;
        let process = self.pool.bare(program).await?;

        Ok((process, self.pool.schemas(program).await?))
    }

    pub async fn read(&self, request: &Request) -> Result<Live, Failure> {
        locked(&self.objects).remove(&request.address);

        let (process, schemas) = self.configured(&request.provider).await?;
        let object = Object::stored(process, &schemas, &request.stored).await?;
        if object.live.is_null() {
            return Ok(Live::Gone);
        }

        let live = Live::Read(object.live.clone());
        locked(&self.objects).insert(request.address.clone(), Arc::new(object));
        Ok(live)
    }

    /// `None` if its provider is not installed, or has not read a stored object.
    pub async fn plan(&self, request: &PlanRequest<'_>) -> Option<Result<Change, Failure>> {
        let instance = request.instance;
        let source = &instance.provider.source;

        // No apply has shown that a release on trial accepts the configuration.
        let is_tried = self
            .tried
            .as_ref()
            .is_some_and(|tried| tried.source == *source);
        let request = &PlanRequest {
            validate: request.validate || is_tried,
            ..*request
        };

        let planned = match request.before {
            _ if source.is_built_in() => Ok(built_in::plan(request)),
            Before::Stored(_) => {
                let object = locked(&self.objects).get(&instance.address).cloned()?;
                Box::pin(object.plan(request)).await.map_err(Failure::from)
            }
            _ if self.has(source) => Box::pin(self.plan_unstored(request)).await,
            _ => return None,
        };

        let requested = request.triggered.then_some(ActionReason::Requested);
        Some(planned.map(|change| Change {
            reason: requested.or(change.reason),
            importing: matches!(request.before, Before::Imported(_)),
            ..change
        }))
    }

    async fn plan_unstored(&self, request: &PlanRequest<'_>) -> Result<Change, Failure> {
        let resource = &request.instance.address.resource;
        let (process, schemas) = self.configured(&request.instance.provider).await?;

        let object = match request.before {
            Before::Imported(target) => {
                Object::imported(process, &schemas, resource, target).await?
            }
            _ => Object::absent(process, &schemas, resource)?,
        };

        Ok(object.plan(request).await?)
    }

    /// Reads a data source, or opens an ephemeral resource until [`Self::close_leases`].
    pub async fn look_up(&self, instance: &Instance) -> Result<Change, Failure> {
        let (process, schemas) = self.configured(&instance.provider).await?;
        if instance.address.resource.mode != Mode::Ephemeral {
            return Ok(data::read(&process, &schemas, instance).await?);
        }

        let (opened, lease) = data::open(process, &schemas, instance).await?;
        locked(&self.leases).push(lease);
        Ok(opened)
    }

    pub fn has_leases(&self) -> bool {
        !locked(&self.leases).is_empty()
    }

    /// The latest goes first, since it may rest on an earlier one.
    pub async fn close_leases(&self) {
        let leases = std::mem::take(&mut *locked(&self.leases));
        for lease in leases.into_iter().rev() {
            lease.close().await;
        }
    }

    pub async fn call(
        &self,
        source: &ProviderSource,
        function: &str,
        args: &[Typed],
    ) -> Result<Typed, CallError> {
        let unavailable = |failure: Failure| CallError::Unavailable(failure.to_string());
        let (process, schemas) = self.bare(source).await.map_err(unavailable)?;

        functions::call(&process, &schemas, function, args).await
    }

    /// An object that was stored as `stored_type`, in the type that its address has now.
    pub async fn convert(
        &self,
        source: &ProviderSource,
        stored: &Stored,
        stored_type: &str,
    ) -> Result<Stored, Failure> {
        if source.is_built_in() {
            return Ok(built_in::converted(stored, stored_type)?);
        }

        let (process, schemas) = self.bare(source).await?;
        Ok(prior::converted(&process, &schemas, source, stored, stored_type).await?)
    }
}

/// What a plan knows of a data source that is read only during the apply.
pub fn postponed(instance: &Instance, schema: &Schema) -> Option<Value> {
    let arguments = proposal::arguments(instance, schema).ok()?;
    Some(proposal::unread(&arguments, schema))
}
