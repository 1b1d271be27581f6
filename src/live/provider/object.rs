//! One object in a configured provider: read once, then planned as often as needed.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::codec::{decode, encode};
use super::process::Process;
use super::proposal::{completed, ignoring, proposed, without_blind_spots};
use super::proto::{self, CAPABILITIES, DynamicValue, Method, refusal};
use super::schemas::ProviderSchemas;
use crate::config::{Ignored, Instance};
use crate::model::{Mode, Path, Schema, Step, Str, Value, conform};
use crate::state::{Action, Change, Stored};

const DEFERRED: &str = "the provider put off its answer";

pub struct Object {
    process: Arc<Process>,
    type_name: String,
    schema: Arc<Schema>,
    meta: Option<DynamicValue>,
    read: proto::ReadResponse,
    /// Null if it is gone.
    pub live: Value,
}

fn nil() -> DynamicValue {
    DynamicValue {
        msgpack: vec![0xc0].into(),
        ..DynamicValue::default()
    }
}

/// The stored attributes in the installed version of their schema.
async fn current_state(
    process: &Process,
    stored: &Stored,
    schema: &Schema,
    version: i64,
) -> Result<Option<DynamicValue>, String> {
    let wire = &stored.wire;
    if wire.schema_version > version {
        return Err("its state was written by a newer provider than the installed one".into());
    }

    // A state of the current version needs no call, unless only the provider can read the types within it.
    let attributes = wire.wrapped.as_ref().unwrap_or(&stored.attributes);
    if wire.schema_version == version
        && !stored.needs_fitting(schema)
        && let Ok(state) = encode(&completed(attributes, schema), schema)
    {
        return Ok(Some(state));
    }

    let mut raw = proto::RawState::default();
    match &wire.flat {
        Some(flat) => raw.flatmap = flat.clone(),
        None => raw.json = serde_json::to_vec(attributes).unwrap_or_default(),
    }

    let request = proto::UpgradeRequest {
        type_name: stored.address.type_name().to_owned(),
        version: wire.schema_version,
        raw: Some(raw),
    };
    let reply: proto::UpgradeStateResponse = process.call(Method::UpgradeState, request).await?;
    refusal(&reply.diagnostics)?;

    Ok(reply.state)
}

impl Object {
    pub async fn read(
        process: Arc<Process>,
        schemas: &ProviderSchemas,
        stored: &Stored,
    ) -> Result<Self, String> {
        let type_name = stored.address.type_name().to_owned();
        let (schema, version) = schemas
            .resource(Mode::Managed, &type_name)
            .ok_or("the installed provider does not have this type")?;

        let state = current_state(&process, stored, &schema, version).await?;
        let identity = super::identity::current(&process, schemas, stored).await?;
        let meta = schemas.response.provider_meta.as_ref().map(|_| nil());
        let private = BASE64_STANDARD
            .decode(&*stored.wire.private)
            .map_err(|_| "its private data in the state is not base64")?
            .into();

        let request = proto::ReadRequest {
            type_name: type_name.clone(),
            state,
            private,
            provider_meta: meta.clone(),
            capabilities: CAPABILITIES,
            identity,
        };

        let read: proto::ReadResponse = process.call(Method::Read, request).await?;
        refusal(&read.diagnostics)?;
        if read.deferred.is_some() {
            return Err(DEFERRED.into());
        }

        let live = completed(&decode(read.state.as_ref(), &schema)?, &schema);
        Ok(Self {
            process,
            type_name,
            schema,
            meta,
            read,
            live,
        })
    }

    fn config_of(&self, instance: &Instance) -> Result<Value, String> {
        for (name, _) in instance.value.entries() {
            if self.schema.member(name).is_none() {
                return Err(format!("the installed provider has no argument {name}"));
            }
        }

        let typed = conform(&instance.value, None, Some(&self.schema));
        Ok(completed(&typed, &self.schema))
    }

    pub async fn validate(&self, instance: &Instance) -> Result<(), String> {
        let config = self.config_of(instance)?;
        let request = proto::ConfigRequest {
            name: self.type_name.clone(),
            config: Some(encode(&config, &self.schema)?),
            capabilities: CAPABILITIES,
        };

        let reply: proto::Diagnostics = self.process.call(Method::Validate, request).await?;
        refusal(&reply.diagnostics)
    }

    /// What Terraform would plan for this object with the configuration of `instance`.
    pub async fn plan(
        &self,
        instance: &Instance,
        must_replace: bool,
        as_live: Option<&Str>,
    ) -> Result<Change, String> {
        let schema = &*self.schema;
        let prior = &self.live;
        let ignored = &instance.resource.ignored;

        let mut written = self.config_of(instance)?;
        if let Some(name) = as_live {
            let swapped = Ignored::Paths(vec![Path::attr(name.clone())]);
            written = ignoring(&written, prior, &swapped, schema);
        }
        let effective = ignoring(&written, prior, ignored, schema);
        let (config, uncompared) = without_blind_spots(&effective, prior, schema);

        let reply = self.ask(Some(prior), &config).await?;
        let mut after = self.planned_value(&reply)?;

        // The old SDK may undo what was ignored.
        if reply.legacy_type_system && *ignored != Ignored::All {
            after = ignoring(&after, prior, ignored, schema);
        }

        let replace_paths = self.replace_paths(&reply, &after);
        let action = if must_replace || !replace_paths.is_empty() {
            Action::Replace
        } else if after == *prior {
            Action::NoOp
        } else {
            Action::Update
        };

        let successor = match action {
            Action::Replace => Some(self.plan_successor(&written).await?),
            _ => None,
        };

        let provider = instance.provider.source.clone();
        Ok(Change {
            replace_paths,
            successor,
            uncompared: Some(uncompared),
            ..Change::new(action, provider, after)
        })
    }

    /// What depends on a replaced object sees the new one, whose computed values are not known yet.
    async fn plan_successor(&self, written: &Value) -> Result<Value, String> {
        let (config, _) = without_blind_spots(written, &self.live, &self.schema);
        let reply = self.ask(None, &config).await?;
        self.planned_value(&reply)
    }

    fn planned_value(&self, reply: &proto::PlanResponse) -> Result<Value, String> {
        let planned = decode(reply.planned.as_ref(), &self.schema)?;
        Ok(completed(&planned, &self.schema))
    }

    fn replace_paths(&self, reply: &proto::PlanResponse, after: &Value) -> Vec<Path> {
        let is_write_only =
            |path: &Path| self.schema.at(path).is_some_and(|schema| schema.write_only);
        let changes = |path: &Path| after.at(path) != self.live.at(path) || is_write_only(path);

        let named = reply.requires_replace.iter().map(path_of);
        named.filter(changes).collect()
    }

    async fn ask(
        &self,
        prior: Option<&Value>,
        config: &Value,
    ) -> Result<proto::PlanResponse, String> {
        let prior_state = prior.and(self.read.state.clone()).unwrap_or_else(nil);
        let proposal = proposed(config, prior.unwrap_or(&Value::Null), &self.schema);
        let request = proto::PlanRequest {
            type_name: self.type_name.clone(),
            prior: Some(prior_state),
            proposed: Some(encode(&proposal, &self.schema)?),
            config: Some(encode(config, &self.schema)?),
            private: self.read.private.clone(),
            provider_meta: self.meta.clone(),
            capabilities: CAPABILITIES,
            identity: prior.and(self.read.identity.clone()),
        };

        let reply: proto::PlanResponse = self.process.call(Method::Plan, request).await?;
        refusal(&reply.diagnostics)?;
        if reply.deferred.is_some() {
            Err(DEFERRED.into())
        } else {
            Ok(reply)
        }
    }
}

fn path_of(path: &proto::AttributePath) -> Path {
    path.steps.iter().map_while(step_of).collect()
}

fn step_of(step: &proto::PathStep) -> Option<Step> {
    if let Some(name) = step.attribute.as_deref() {
        Some(Step::Attr(name.into()))
    } else if let Some(key) = step.key.as_deref() {
        Some(Step::Key(key.into()))
    } else {
        step.index?.try_into().ok().map(Step::Index)
    }
}
