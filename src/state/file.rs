//! A state, and its format 4.

use serde::Deserialize;

use super::Schemas;
use super::flat;
use super::input::{Layout, Text};
use super::shown::ShownState;
use super::stored::{Flat, Output, State, Stored, Wire};
use crate::model::{
    Address, Diagnostic, InstanceKey, Mode, ModulePath, Path, ProviderSource, ResourceName, Step,
    Str, Value,
};

#[derive(Deserialize)]
struct File {
    serial: Option<u64>,
    lineage: Option<String>,
    outputs: Option<std::collections::BTreeMap<Str, Output>>,
    resources: Option<Vec<Resource>>,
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
    dependencies: Option<Vec<String>>,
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
            Layout::Current => text.parse::<File>()?.into(),
            Layout::Flat => text.parse::<flat::File>()?.into(),
            Layout::Shown => return Ok(text.parse::<ShownState>()?.into()),
        };

        for object in &mut state.objects {
            let schema = schemas.get(&object.provider, &object.address.resource);
            object.fit(schema.map(|schema| &**schema));
        }

        Ok(state)
    }
}

impl From<File> for State {
    fn from(file: File) -> Self {
        let mut objects = Vec::new();
        for resource in file.resources.into_iter().flatten() {
            resource.add_objects(&mut objects);
        }

        let state = Self {
            serial: file.serial,
            lineage: file.lineage,
            objects,
            ..Self::default()
        };

        state.with_outputs(file.outputs.unwrap_or_default())
    }
}

impl Resource {
    fn add_objects(self, objects: &mut Vec<Stored>) {
        let name = ResourceName {
            mode: self.mode,
            type_name: self.type_name,
            name: self.name,
        };
        let provider_address = self.provider.unwrap_or_default();
        let shared_provider = provider_of(&provider_address);
        let source_with_host = Str::from(provider_address.split('"').nth(1).unwrap_or_default());

        for instance in self.instances.into_iter().flatten() {
            let (provider, provider_alias) = match &instance.provider {
                Some(own) => provider_of(own),
                None => shared_provider.clone(),
            };

            let (attributes, flat) = match (instance.attributes, instance.attributes_flat) {
                (Some(attributes), _) => (attributes, None),
                (None, Some(flat)) => (flat::unflatten(&flat), Some(flat)),
                (None, None) => (flat::unflatten(&Flat::new()), None),
            };

            let address = Address {
                module: self.module.clone(),
                resource: name.clone(),
                key: instance.index_key,
                deposed: instance.deposed,
            };
            let dependencies = instance.dependencies.iter().flatten();
            let wire = Wire {
                dependencies: Some(
                    dependencies
                        .map(|name| crate::model::text::shared(name))
                        .collect(),
                ),
                provider_address: source_with_host.clone(),
                schema_version: instance.schema_version.unwrap_or(0),
                private: crate::model::text::shared(&instance.private.unwrap_or_default()),
                identity: instance.identity,
                identity_version: instance.identity_schema_version.unwrap_or(0),
                flat,
                ..Wire::default()
            };
            let sensitive = instance.sensitive_attributes.iter().flatten();

            objects.push(Stored {
                address,
                provider,
                provider_alias,
                provider_in_module: provider_address.starts_with("module."),
                attributes,
                sensitive: sensitive.map(|steps| path_of(steps)).collect(),
                tainted: instance.status.is_some_and(|status| status == "tainted"),
                wire,
            });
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

    let alias = rest
        .strip_prefix('.')
        .and_then(|alias| alias.split('[').next());

    (ProviderSource::new(source), alias.map(Into::into))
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
