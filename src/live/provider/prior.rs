//! What a provider is given of an object before it reads it: from the state, from an import, or from another type.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;

use super::codec::{decode, encode, types_in};
use super::identity;
use super::process::Process;
use super::proposal::completed;
use super::proto::{self, CAPABILITIES, DynamicValue, Identity, Method, RawState, refusal};
use super::schemas::ProviderSchemas;
use crate::model::{ProviderSource, Value, conform};
use crate::state::{Stored, Wire};

#[derive(Default)]
pub struct Prior {
    pub state: Option<DynamicValue>,
    pub private: Bytes,
    pub identity: Option<Identity>,
}

pub async fn of_stored(
    process: &Process,
    schemas: &ProviderSchemas,
    stored: &Stored,
) -> Result<Prior, String> {
    Ok(Prior {
        state: current_state(process, schemas, stored).await?,
        identity: identity::current(process, schemas, stored).await?,
        private: private_data(stored)?,
    })
}

/// The stored attributes in the installed version of their schema.
async fn current_state(
    process: &Process,
    schemas: &ProviderSchemas,
    stored: &Stored,
) -> Result<Option<DynamicValue>, String> {
    let (schema, version) = schemas.required(&stored.address.resource)?;
    let wire = &stored.wire;
    if wire.schema_version > version {
        return Err("its state was written by a newer provider than the installed one".into());
    }

    // A state of the current version needs no call, unless only the provider can read the types within it.
    let attributes = wire.wrapped.as_ref().unwrap_or(&stored.attributes);
    if wire.schema_version == version
        && !stored.needs_fitting(&schema)
        && let Ok(state) = encode(&completed(attributes, &schema), &schema)
    {
        return Ok(Some(state));
    }

    let request = proto::UpgradeRequest {
        type_name: stored.address.type_name().to_owned(),
        version: wire.schema_version,
        raw: Some(raw_state(stored)),
    };

    let reply: proto::UpgradeStateResponse = process.call(Method::UpgradeState, request).await?;
    refusal(&reply.diagnostics)?;
    Ok(reply.state)
}

fn raw_state(stored: &Stored) -> RawState {
    let wire = &stored.wire;
    match &wire.flat {
        Some(flat) => RawState {
            flatmap: flat.clone(),
            ..RawState::default()
        },
        None => as_json(wire.wrapped.as_ref().unwrap_or(&stored.attributes)),
    }
}

fn as_json(value: &Value) -> RawState {
    RawState {
        json: serde_json::to_vec(value).unwrap_or_default(),
        ..RawState::default()
    }
}

fn private_data(stored: &Stored) -> Result<Bytes, String> {
    let decoded = BASE64_STANDARD.decode(&*stored.wire.private);
    Ok(decoded
        .map_err(|_| "its private data in the state is not base64")?
        .into())
}

/// `target` is an id, or an identity.
pub async fn of_import(
    process: &Process,
    schemas: &ProviderSchemas,
    type_name: &str,
    target: &Value,
) -> Result<Prior, String> {
    if let Some(why) = target.unknowns().first() {
        return Err(format!("what its import block names is not known: {why}"));
    }

    let mut request = proto::ImportRequest {
        type_name: type_name.to_owned(),
        capabilities: CAPABILITIES,
        ..Default::default()
    };

    if let Some(id) = target.scalar_text() {
        request.id = id.to_string();
    } else {
        let (schema, _version) = schemas
            .identity(type_name)
            .ok_or("this type cannot be imported by its identity")?;

        let data = Some(encode(&conform(target, None, Some(&schema)), &schema)?);
        request.identity = Some(Identity { data });
    }

    let reply: proto::ImportResponse = process.ask(Method::Import, request).await?;
    let [imported] = <[_; 1]>::try_from(reply.objects)
        .map_err(|_| "its import block does not name exactly one object")?;

    Ok(Prior {
        state: imported.state,
        private: imported.private,
        identity: imported.identity,
    })
}

/// An object that was stored as `stored_type`, as the provider of its new type converts it.
pub async fn converted(
    process: &Process,
    schemas: &ProviderSchemas,
    provider: &ProviderSource,
    stored: &Stored,
    stored_type: &str,
) -> Result<Stored, String> {
    let type_name = stored.address.type_name();
    let (schema, schema_version) = schemas.required(&stored.address.resource)?;

    let request = proto::MoveRequest {
        source_provider: stored.wire.provider_address.to_string(),
        source_type: stored_type.to_owned(),
        source_version: stored.wire.schema_version,
        source_state: Some(raw_state(stored)),
        target_type: type_name.to_owned(),
        source_private: private_data(stored)?,
        source_identity: stored.wire.identity.as_ref().map(as_json),
        source_identity_version: stored.wire.identity_version,
    };

    let reply: proto::MoveResponse = process.call(Method::Move, request).await?;
    refusal(&reply.diagnostics)?;

    let mut wire = Wire {
        schema_version,
        private: BASE64_STANDARD.encode(&reply.private).into(),
        ..Wire::default()
    };

    if let Some((identity, (schema, version))) = reply.identity.zip(schemas.identity(type_name)) {
        let identity = decode(identity.data.as_ref(), &schema)?;
        wire.identity = Some(identity).filter(|identity| !identity.is_null());
        wire.identity_version = version;
    }

    let attributes = completed(&decode(reply.state.as_ref(), &schema)?, &schema);
    let types = types_in(reply.state.as_ref(), &schema);
    for name in schema.dynamic_members() {
        if let Some((value, ty)) = attributes.get(name).zip(types.get(name)) {
            let with_type = Value::object([("value", value.clone()), ("type", ty.clone())]);
            let so_far = wire.wrapped.as_ref().unwrap_or(&attributes);
            wire.wrapped = Some(so_far.with(name, with_type));
        }
    }

    Ok(Stored {
        provider: provider.clone(),
        attributes,
        wire,
        ..stored.clone()
    })
}
