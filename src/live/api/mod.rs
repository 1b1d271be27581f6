//! Fetchers that call a service directly. A service is one module and one line below.

mod fields;
mod google;
mod ibm;
mod kubernetes;
mod vault;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

pub use self::kubernetes::Kubernetes;
use super::Fetcher;
use crate::config::Environment;
use crate::model::ProviderConfig;
use crate::system::{Network, Settings};

pub fn all(context: &Arc<Context>) -> Vec<Box<dyn Fetcher>> {
    vec![
        Box::new(vault::Vault::new(context)),
        Box::new(google::Google::new(context)),
        Box::new(ibm::Ibm::new(context)),
    ]
}

pub struct Context {
    pub env: Environment,
    /// The one that Terraform runs in.
    pub dir: PathBuf,
    pub network: Arc<Network>,
}

type Connected<T> = Result<Arc<T>, String>;

/// A service's clients, one for each provider block.
struct Clients<T> {
    context: Arc<Context>,
    connect: fn(Settings, &Arc<Network>) -> Result<T, String>,
    by_block: Mutex<HashMap<Arc<ProviderConfig>, Connected<T>>>,
}

impl<T> Clients<T> {
    fn new(
        context: &Arc<Context>,
        connect: fn(Settings, &Arc<Network>) -> Result<T, String>,
    ) -> Self {
        Self {
            context: context.clone(),
            connect,
            by_block: Mutex::default(),
        }
    }

    fn get(&self, provider: &Arc<ProviderConfig>) -> Connected<T> {
        let Context { env, dir, network } = &*self.context;
        let settings = Settings {
            block: &provider.settings,
            env,
            dir,
        };
        let connect = || (self.connect)(settings, network).map(Arc::new);

        let mut by_block = self.by_block.lock().unwrap_or_else(PoisonError::into_inner);
        by_block
            .entry(provider.clone())
            .or_insert_with(connect)
            .clone()
    }
}
