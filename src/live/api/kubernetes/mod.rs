//! Asks a Kubernetes API server who set the fields of an object that the provider has just read.
//!
//! It reads no attribute, so it is no `Fetcher` and never stands in for the provider.

mod access;
mod client;
mod exec;
mod kubeconfig;
mod object;
mod unsettled;

use std::sync::Arc;

use self::client::Client;
use self::object::Object;
use self::unsettled::is_unsettled;
use super::{Clients, Context};
use crate::live::{Manager, Managers, Request};
use crate::model::{ProviderSource, Value};

pub struct Kubernetes {
    provider: ProviderSource,
    clients: Clients<Client>,
}

impl Kubernetes {
    pub fn new(context: &Arc<Context>) -> Self {
        Self {
            provider: ProviderSource::new("hashicorp/kubernetes"),
            clients: Clients::new(context, Client::new),
        }
    }

    /// `live` is what the provider read. `None` for an object of another type, and for one with nothing to explain.
    ///
    /// This may run the block's `exec` login, so it is only for objects that the provider itself was run for.
    pub async fn managers(
        &self,
        request: &Request,
        live: &Value,
    ) -> Option<Result<Managers, String>> {
        if request.provider.source != self.provider {
            return None;
        }

        let object = Object::of(request.address.type_name(), live)?;
        if !is_unsettled(
            object.layout,
            &request.configured,
            request.attributes(),
            live,
        ) {
            return None;
        }

        // Boxed, or every other provider's read would be as large as this one.
        Some(Box::pin(self.ask(request, &object)).await)
    }

    async fn ask(&self, request: &Request, object: &Object<'_>) -> Result<Managers, String> {
        let client = self.clients.get(&request.provider)?;

        // The rest is dropped here. The annotation that `kubectl apply` leaves on a Secret holds its data.
        let metadata = client.metadata(object).await?;
        if !object.is_described_by(&metadata) {
            return Err("the object changed while it was being read".into());
        }

        let entries = metadata.get("managedFields").map_or(&[][..], Value::items);
        let entries: Vec<Manager> = entries.iter().map(Manager::from_entry).collect();

        // An autoscaler's entry stays after the autoscaler is deleted.
        let has_scaled = |manager: &Manager| manager.subresource.as_deref() == Some("scale");
        let has_autoscaler = if entries.iter().any(has_scaled) {
            has_autoscaler(&client, object).await
        } else {
            None
        };

        Ok(Managers {
            layout: object.layout,
            entries,
            has_autoscaler,
        })
    }
}

/// `None` if they cannot be listed, which the provider needs no permission for.
async fn has_autoscaler(client: &Client, object: &Object<'_>) -> Option<bool> {
    let list = client.autoscalers(object.namespace?).await.ok()?;
    let mut autoscalers = list.get("items")?.items().iter();

    Some(autoscalers.any(|autoscaler| object.is_target_of(autoscaler)))
}
