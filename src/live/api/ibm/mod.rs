//! IBM Cloud: Code Engine secrets, resource instances and keys, and Key Protect's network policy.

mod client;
mod types;

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use reqwest::Url;

use self::client::{Client, Service};
use super::fields::{Table, member};
use super::{Clients, Context};
use crate::live::{Fetcher, Live, Reading, Request};
use crate::model::{Schema, Unknown, Value};
use crate::system::under;

pub struct Ibm {
    types: HashMap<&'static str, Table>,
    clients: Clients<Client>,
}

impl Ibm {
    pub fn new(context: &Arc<Context>) -> Self {
        Self {
            types: types::all(),
            clients: Clients::new(context, Client::new),
        }
    }
}

/// A secret's id has no region, but its link does.
fn secret_url(client: &Client, request: &Request, id: &str) -> Result<Url, String> {
    let linked = request
        .text("href")
        .split_once(".codeengine.")
        .and_then(|(host, _)| host.rsplit('.').next());

    let region = Some(request.text("region"))
        .filter(|region| !region.is_empty())
        .or(linked);

    let base = client.endpoints.of(
        Service::CodeEngine,
        region.unwrap_or(&client.endpoints.region),
    )?;

    let (project, name) = id.split_once('/').unwrap_or_default();
    under(&base, ["projects", project, "secrets", name])
}

/// The reply's list of policies, which is empty if there is none.
async fn network_policies(client: &Client, instance: &Value) -> Result<Value, String> {
    let text = |path| member(instance, path).as_str().unwrap_or_default();
    let own = text(if client.endpoints.is_private() {
        "extensions.endpoints.private"
    } else {
        "extensions.endpoints.public"
    });

    let is_ibms = |url: &Url| {
        url.scheme() == "https"
            && url
                .domain()
                .is_some_and(|d| d.ends_with(".cloud.ibm.com") || d.ends_with(".appdomain.cloud"))
    };

    let base = match Url::parse(own).ok().filter(is_ibms) {
        Some(own)
            if client
                .endpoints
                .overridden(Service::KeyProtect, text("region_id"))
                .is_none() =>
        {
            own
        }
        _ => client
            .endpoints
            .of(Service::KeyProtect, text("region_id"))?,
    };

    let mut url = under(&base, ["api", "v2", "instance", "policies"])?;
    url.set_query(Some("policy=allowedNetwork"));
    let reply = client
        .get(
            url,
            &[("bluemix-instance", text("guid"))],
            "the Manager role on the instance",
        )
        .await?;

    Ok(member(
        &reply.ok_or("Key Protect does not know the instance")?,
        "resources",
    )
    .clone())
}

/// Without an enabled policy, an instance takes public callers.
fn allowed_network(policies: &Value) -> Value {
    let policy = policies.items().iter().find(|policy| {
        member(policy, "policy_type").as_str() == Some("allowedNetwork")
            && *member(policy, "policy_data.enabled") == Value::Bool(true)
    });

    policy.map_or("public-and-private".into(), |policy| {
        member(policy, "policy_data.attributes.allowed_network").clone()
    })
}

#[async_trait]
impl Fetcher for Ibm {
    fn covers(&self, request: &Request) -> bool {
        request.provider.source.type_name() == "ibm"
            && self.types.contains_key(request.address.type_name())
    }

    fn schema(&self, type_name: &str) -> Option<Arc<Schema>> {
        Some(self.types.get(type_name)?.schema.clone())
    }

    /// The provider never reads `parameters` back.
    fn sees_more(&self, request: &Request) -> bool {
        let is_set = |path| !member(&request.configured, path).is_null();
        request.text("service") == "kms"
            && (is_set("service_endpoints") || is_set("parameters.allowed_network"))
    }

    async fn fetch(&self, request: &Request) -> Result<Reading, String> {
        let table = &self.types[request.address.type_name()];
        let id = table.checked(request.text("id"))?;
        let client = self.clients.get(&request.provider)?;
        let controlled = |kind| {
            under(
                &client
                    .endpoints
                    .of(Service::ResourceController, &client.endpoints.region)?,
                ["v2", kind, id],
            )
        };

        let url = match request.address.type_name() {
            "ibm_resource_instance" => controlled("resource_instances")?,
            "ibm_resource_key" => controlled("resource_keys")?,
            _ => secret_url(&client, request, id)?,
        };

        let exists = |reply: &Value| {
            !matches!(
                member(reply, "state").as_str(),
                Some("removed" | "pending_reclamation")
            )
        };

        let Some(reply) = client
            .get(url, &[], "the Viewer or Reader role")
            .await?
            .filter(exists)
        else {
            return Ok(Live::Gone.into());
        };

        let mut reading = Reading::of(
            table.attributes(&reply, request.attributes()),
            reply.clone(),
        );

        if self.sees_more(request) {
            let policies = network_policies(&client, &reply).await;
            let network = policies.as_ref().map_or_else(
                |why| Unknown::Other(format!("its network policy was not read: {why}")).into(),
                allowed_network,
            );

            reading.direct.in_force =
                Value::object([("parameters", Value::object([("allowed_network", network)]))]);
            let members = reply
                .entries()
                .map(|(name, value)| (name.clone(), value.clone()));

            reading.direct.reply = Value::object(
                members.chain(policies.map(|policies| ("policies".into(), policies))),
            );
        }

        Ok(reading)
    }
}
