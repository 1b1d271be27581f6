//! Reads a data source, or opens an ephemeral resource.

use std::sync::Arc;

use super::codec::{decode, encode_object, types_in};
use super::process::Process;
use super::proposal::{arguments, completed};
use super::proto::{self, CAPABILITIES, DynamicValue, Method};
use super::schemas::ProviderSchemas;
use crate::config::Instance;
use crate::model::{Action, Path, Schema, Str};
use crate::state::Change;

/// An ephemeral resource that is open. Closing it revokes what it holds.
pub struct Lease {
    process: Arc<Process>,
    request: proto::CloseRequest,
}

pub async fn read(
    process: &Process,
    schemas: &ProviderSchemas,
    instance: &Instance,
) -> Result<Change, String> {
    let (schema, _version) = schemas.required(&instance.address.resource)?;
    let configuration = configuration(instance, &schema)?;
    let request = proto::ReadDataRequest {
        type_name: configuration.name.clone(),
        config: configuration.config.clone(),
        provider_meta: schemas.meta(),
        capabilities: CAPABILITIES,
    };

    let _: proto::Diagnostics = process.ask(Method::ValidateData, configuration).await?;
    let reply: proto::ReadDataResponse = process.ask(Method::ReadData, request).await?;
    result(instance, reply.state.as_ref(), &schema)
}

pub async fn open(
    process: Arc<Process>,
    schemas: &ProviderSchemas,
    instance: &Instance,
) -> Result<(Change, Lease), String> {
    let (schema, _version) = schemas.required(&instance.address.resource)?;
    let request = configuration(instance, &schema)?;
    let type_name = request.name.clone();

    let reply: proto::OpenResponse = process.ask(Method::OpenEphemeral, request).await?;
    let request = proto::CloseRequest {
        type_name,
        private: reply.private,
    };

    let opened = result(instance, reply.result.as_ref(), &schema)?;
    Ok((opened, Lease { process, request }))
}

impl Lease {
    /// One that cannot be closed runs out by itself.
    pub async fn close(self) {
        let closing = self.process.ask(Method::CloseEphemeral, self.request);
        let _: Result<proto::Diagnostics, _> = closing.await;
    }
}

fn configuration(instance: &Instance, schema: &Schema) -> Result<proto::ConfigRequest, String> {
    let config = encode_object(&arguments(instance, schema)?, schema, &instance.types)?;

    Ok(proto::ConfigRequest {
        name: instance.address.type_name().to_owned(),
        config: Some(config),
        capabilities: CAPABILITIES,
    })
}

fn result(
    instance: &Instance,
    wire: Option<&DynamicValue>,
    schema: &Schema,
) -> Result<Change, String> {
    let value = completed(&decode(wire, schema)?, schema);
    if value.is_null() {
        return Err("the provider gave no result".into());
    }

    let is_sensitive = |name: &&Str| schema.member(name).is_some_and(|member| member.sensitive);
    let sensitive = schema.member_names().filter(is_sensitive).cloned();

    Ok(Change {
        sensitive: sensitive.map(Path::attr).collect(),
        types: types_in(wire, schema),
        ..Change::new(Action::NoOp, instance.provider.source.clone(), value)
    })
}
