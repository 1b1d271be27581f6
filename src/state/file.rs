//! A state, and its format 4.

use serde::Deserialize;

use super::Schemas;
use super::flat::{self, Flat};
use super::input::{Layout, Text};
use super::plan::ShownState;
use crate::model::{
    Address, Diagnostic, InstanceKey, Mode, ModulePath, Path, ProviderSource, ResourceName, Schema,
    Step, Str, Value, conform,
};

#[derive(Default)]
pub struct State {
    pub serial: Option<u64>,
    pub lineage: Option<String>,
    pub objects: Vec<Stored>,
    pub sensitive_outputs: Vec<Value>,
}

#[derive(Clone)]
pub struct Stored {
    pub address: Address,
    pub provider: ProviderSource,
    pub provider_alias: Option<Str>,
    /// Its provider block is in a child module.
    pub provider_in_module: bool,
    pub attributes: Value,
    pub sensitive: Vec<Path>,
    pub tainted: bool,
    pub wire: Wire,
}

/// What only the object's provider makes sense of.
#[derive(Clone, Default)]
pub struct Wire {
    pub schema_version: i64,
    /// In base64.
    pub private: Str,
    pub identity: Option<Value>,
    pub identity_version: i64,
    /// The attributes as the file has them, if some carry their type there.
    pub wrapped: Option<Value>,
    /// The attributes as the file has them, if that is in the form of Terraform 0.11.
    pub flat: Option<Flat>,
    /// From `terraform show -json`, which has dropped those types.
    pub is_shown: bool,
}

impl Stored {
    /// Whether [`Self::fit`] can change it.
    pub fn needs_fitting(&self, schema: &Schema) -> bool {
        self.wire.flat.is_some() || (!self.wire.is_shown && schema.holds(&Schema::is_dynamic))
    }

    /// Gives flat attributes their types, and takes the values of no fixed type out of the
    /// `{"value": ..., "type": ...}` that the file keeps them in.
    pub fn fit(&mut self, schema: Option<&Schema>) {
        if self.wire.flat.is_some() {
            self.attributes = conform(&self.attributes, None, schema);
            return;
        }
        let written = self
            .wire
            .wrapped
            .take()
            .unwrap_or_else(|| self.attributes.clone());
        (self.attributes, self.wire.wrapped) = match unwrapped(&written, schema) {
            Some(unwrapped) => (unwrapped, Some(written)),
            None => (written, None),
        };
    }
}

#[derive(Deserialize)]
struct File {
    serial: Option<u64>,
    lineage: Option<String>,
    outputs: Option<std::collections::BTreeMap<String, Output>>,
    resources: Option<Vec<Resource>>,
}

#[derive(Deserialize)]
pub struct Output {
    #[serde(default)]
    pub value: Value,
    #[serde(default)]
    pub sensitive: bool,
}

#[derive(Deserialize)]
struct Resource {
    #[serde(default)]
    module: ModulePath,
    mode: Mode,
    #[serde(rename = "type")]
    type_name: Str,
    name: Str,
    provider: Option<String>,
    instances: Option<Vec<Instance>>,
}

#[derive(Deserialize)]
struct Instance {
    index_key: Option<InstanceKey>,
    deposed: Option<Str>,
    status: Option<String>,
    provider: Option<String>,
    schema_version: Option<i64>,
    private: Option<String>,
    identity: Option<Value>,
    identity_schema_version: Option<i64>,
    attributes: Option<Value>,
    attributes_flat: Option<Flat>,
    sensitive_attributes: Option<Vec<Vec<PathStep>>>,
}

#[derive(Deserialize)]
struct PathStep {
    value: Value,
}

impl State {
    pub(super) fn parse(text: &Text, schemas: &Schemas) -> Result<Self, Diagnostic> {
        let mut state: Self = match text.layout()? {
            Layout::Current => Self {
                ..text.parse::<File>()?.into()
            },
            Layout::Flat => text.parse::<flat::File>()?.into(),
            Layout::Shown => return Ok(text.parse::<ShownState>()?.into()),
        };
        for object in &mut state.objects {
            object.fit(
                schemas
                    .get(&object.provider, &object.address.resource)
                    .map(|schema| &**schema),
            );
        }
        Ok(state)
    }
}

impl From<File> for State {
    fn from(file: File) -> Self {
        let mut objects = Vec::new();
        for resource in file.resources.into_iter().flatten() {
            let name = ResourceName {
                mode: resource.mode,
                type_name: resource.type_name,
                name: resource.name,
            };
            let shared = provider_of(resource.provider.as_deref().unwrap_or_default());
            for instance in resource.instances.into_iter().flatten() {
                let (provider, provider_alias) = instance
                    .provider
                    .as_deref()
                    .map_or_else(|| shared.clone(), provider_of);
                let (module, key) = (resource.module.clone(), instance.index_key);
                let address = Address {
                    module,
                    resource: name.clone(),
                    key,
                    deposed: instance.deposed,
                };
                let wire = Wire {
                    schema_version: instance.schema_version.unwrap_or(0),
                    private: crate::model::text::shared(&instance.private.unwrap_or_default()),
                    identity: instance.identity,
                    identity_version: instance.identity_schema_version.unwrap_or(0),
                    flat: instance
                        .attributes_flat
                        .filter(|_| instance.attributes.is_none()),
                    ..Wire::default()
                };
                objects.push(Stored {
                    attributes: instance.attributes.unwrap_or_else(|| {
                        flat::unflatten(wire.flat.as_ref().unwrap_or(&Flat::new()))
                    }),
                    wire,
                    sensitive: instance
                        .sensitive_attributes
                        .iter()
                        .flatten()
                        .map(|steps| path_of(steps))
                        .collect(),
                    tainted: instance.status.is_some_and(|status| status == "tainted"),
                    provider_in_module: resource
                        .provider
                        .as_ref()
                        .is_some_and(|text| text.starts_with("module.")),
                    address,
                    provider,
                    provider_alias,
                });
            }
        }
        let outputs = file
            .outputs
            .into_iter()
            .flatten()
            .filter(|(_, output)| output.sensitive);
        Self {
            serial: file.serial,
            lineage: file.lineage,
            objects,
            sensitive_outputs: outputs.map(|(_, output)| output.value).collect(),
        }
    }
}

/// Reads `module.m.provider["host/namespace/type"].alias["key"]`, or Terraform 0.12's `provider.type.alias`.
fn provider_of(text: &str) -> (ProviderSource, Option<Str>) {
    let current = text
        .split_once("provider[\"")
        .and_then(|(_, rest)| rest.split_once("\"]"));
    let (source, rest) = current.unwrap_or_else(|| {
        let rest = text
            .rsplit_once("provider.")
            .map_or(text, |(_, rest)| rest)
            .trim();
        rest.split_at(rest.find('.').unwrap_or(rest.len()))
    });
    (
        ProviderSource::new(source),
        rest.strip_prefix('.')
            .and_then(|alias| alias.split('[').next())
            .map(Into::into),
    )
}

/// A step that cannot be read ends the path, so that more is hidden, not less.
fn path_of(steps: &[PathStep]) -> Path {
    let step = |step: &PathStep| match step.value.get("value").unwrap_or(&step.value) {
        Value::String(name) => Some(Step::Attr(name.clone())),
        Value::Number(index) => Some(Step::Index(index.as_i64()?.try_into().ok()?)),
        _ => None,
    };
    steps.iter().map_while(step).collect()
}

/// `None` if no attribute is wrapped.
fn unwrapped(attributes: &Value, schema: Option<&Schema>) -> Option<Value> {
    let inner = |name: &str, value: &Value| {
        let (inner, ty) = (value.get("value")?, value.get("type")?);
        let is_dynamic = match schema.and_then(|schema| schema.member(name)) {
            Some(member) => member.is_dynamic(),
            // A map of strings cannot hold the array that describes a collection type.
            None => ty.as_array().is_some() || (ty.as_str().is_some() && inner.as_str().is_none()),
        };
        (is_dynamic && value.entries().count() == 2).then(|| inner.clone())
    };
    let member = |(name, value): (&Str, &Value)| {
        (
            name.clone(),
            inner(name, value).unwrap_or_else(|| value.clone()),
        )
    };
    attributes
        .entries()
        .any(|(name, value)| inner(name, value).is_some())
        .then(|| Value::object(attributes.entries().map(member)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_provider_address_is_read() {
        for (text, source, alias) in [
            (
                r#"provider["registry.terraform.io/IBM-Cloud/ibm"]"#,
                "ibm-cloud/ibm",
                None,
            ),
            (
                r#"module.a.provider["registry.opentofu.org/hashicorp/aws"].west["x"]"#,
                "hashicorp/aws",
                Some("west"),
            ),
            ("provider.aws.east", "hashicorp/aws", Some("east")),
            ("provider. null", "hashicorp/null", None),
        ] {
            assert_eq!(
                provider_of(text),
                (ProviderSource::new(source), alias.map(Into::into)),
                "{text}"
            );
        }
    }
}
