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

impl Object {
    pub async fn read(
        process: Arc<Process>,
        schemas: &ProviderSchemas,
        stored: &Stored,
    ) -> Result<Self, String> {
        let type_name = stored.address.type_name().to_owned();
        let wire = &stored.wire;
        let (schema, version) = schemas
            .resource(Mode::Managed, &type_name)
            .ok_or("the installed provider does not have this type")?;

        if wire.schema_version > version {
            return Err("its state was written by a newer provider than the installed one".into());
        }

        let as_json = |json: &Value| proto::RawState {
            json: serde_json::to_vec(json).unwrap_or_default(),
            ..Default::default()
        };

        let upgrade = |version, raw| proto::UpgradeRequest {
            type_name: type_name.clone(),
            version,
            raw: Some(raw),
        };

        let attributes = wire.wrapped.as_ref().unwrap_or(&stored.attributes);
        let raw = || {
            wire.flat.clone().map_or_else(
                || as_json(attributes),
                |flatmap| proto::RawState {
                    flatmap,
                    json: Vec::new(),
                },
            )
        };

        // A state of the current version needs no call, unless only the provider can read the types within it.
        let is_current = wire.schema_version == version && !stored.needs_fitting(&schema);
        let state = match is_current
            .then(|| encode(&completed(attributes, &schema), &schema).ok())
            .flatten()
        {
            Some(state) => Some(state),
            None => {
                let reply: proto::UpgradeStateResponse = process
                    .call(Method::UpgradeState, upgrade(wire.schema_version, raw()))
                    .await?;

                refusal(&reply.diagnostics).map(|()| reply.state)?
            }
        };

        let identity = super::identity::current(&process, schemas, stored).await?;
        let meta = schemas.response.provider_meta.as_ref().map(|_| nil());
        let private = BASE64_STANDARD
            .decode(&*wire.private)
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
        match instance
            .value
            .entries()
            .find(|(name, _)| self.schema.member(name).is_none())
        {
            Some((name, _)) => Err(format!("the installed provider has no argument {name}")),
            None => Ok(completed(
                &conform(&instance.value, None, Some(&self.schema)),
                &self.schema,
            )),
        }
    }

    pub async fn validate(&self, instance: &Instance) -> Result<(), String> {
        let config = Some(encode(&self.config_of(instance)?, &self.schema)?);
        let request = proto::ConfigRequest {
            name: self.type_name.clone(),
            config,
            capabilities: CAPABILITIES,
        };

        refusal(
            &self
                .process
                .call::<proto::Diagnostics>(Method::Validate, request)
                .await?
                .diagnostics,
        )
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
        let swapped = Ignored::Paths(as_live.cloned().map(Path::attr).into_iter().collect());
        let written = ignoring(&self.config_of(instance)?, prior, &swapped, schema);
        let (config, uncompared) =
            without_blind_spots(&ignoring(&written, prior, ignored, schema), prior, schema);
        let reply = self.ask(Some(prior), &config).await?;
        let mut after = completed(&decode(reply.planned.as_ref(), schema)?, schema);

        // The old SDK may undo what was ignored.
        if reply.legacy_type_system && *ignored != Ignored::All {
            after = ignoring(&after, prior, ignored, schema);
        }

        let is_write_only = |path: &Path| schema.at(path).is_some_and(|schema| schema.write_only);
        let changes = |path: &Path| after.at(path) != prior.at(path) || is_write_only(path);
        let replace_paths: Vec<Path> = reply
            .requires_replace
            .iter()
            .map(path_of)
            .filter(changes)
            .collect();

        let action = match (must_replace || !replace_paths.is_empty(), after == *prior) {
            (true, _) => Action::Replace,
            (false, true) => Action::NoOp,
            (false, false) => Action::Update,
        };

        // What depends on a replaced object sees the new one, whose computed values are not known yet.
        let mut successor = None;
        if action == Action::Replace {
            let reply = self
                .ask(None, &without_blind_spots(&written, prior, schema).0)
                .await?;

            successor = Some(completed(&decode(reply.planned.as_ref(), schema)?, schema));
        }

        let provider = instance.provider.source.clone();
        Ok(Change {
            replace_paths,
            successor,
            uncompared: Some(uncompared),
            ..Change::new(action, provider, after)
        })
    }

    async fn ask(
        &self,
        prior: Option<&Value>,
        config: &Value,
    ) -> Result<proto::PlanResponse, String> {
        let request = proto::PlanRequest {
            type_name: self.type_name.clone(),
            prior: prior.and(self.read.state.clone()).or_else(|| Some(nil())),
            proposed: Some(encode(
                &proposed(config, prior.unwrap_or(&Value::Null), &self.schema),
                &self.schema,
            )?),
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
    let step = |step: &proto::PathStep| {
        let named = step
            .attribute
            .as_deref()
            .map(|name| Step::Attr(name.into()))
            .or(step.key.as_deref().map(|key| Step::Key(key.into())));

        named.or_else(|| Some(Step::Index(step.index?.try_into().ok()?)))
    };

    path.steps.iter().map_while(step).collect()
}
