//! `terraform providers schema -json`.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};

use serde::Deserialize;
use serde_json::value::RawValue;

use super::Input;
use super::input::Format;
use crate::model::{Diagnostic, Mode, ProviderSource, ResourceName, Schema, Shape, Str, Value};

/// A large provider has thousands of types, so each is decoded when it is first asked for.
#[derive(Clone)]
pub struct Schemas(HashMap<(ProviderSource, Mode, Str), Arc<Lazy>>);

struct Lazy {
    json: Box<RawValue>,
    decoded: OnceLock<Option<Arc<Schema>>>,
}

#[derive(Deserialize)]
struct File {
    provider_schemas: BTreeMap<String, Provider>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Provider {
    resource_schemas: BTreeMap<Str, Box<RawValue>>,
    data_source_schemas: BTreeMap<Str, Box<RawValue>>,
}

/// A resource type, a nested block, or an attribute's nested type.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Nested {
    nesting_mode: String,
    block: Block,
    attributes: BTreeMap<Str, Attribute>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Block {
    attributes: BTreeMap<Str, Attribute>,
    block_types: BTreeMap<Str, Nested>,
    deprecated: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Attribute {
    #[serde(rename = "type")]
    ty: Value,
    nested_type: Option<Nested>,
    optional: bool,
    computed: bool,
    sensitive: bool,
    deprecated: bool,
    write_only: bool,
}

/// The provider that is part of Terraform itself.
const BUILT_IN: &str = r#"{"provider_schemas": {"terraform.io/builtin/terraform": {
  "resource_schemas": {"terraform_data": {"block": {"attributes": {
    "id": {"type": "string", "computed": true},
    "input": {"type": "dynamic", "optional": true},
    "output": {"type": "dynamic", "computed": true},
    "triggers_replace": {"type": "dynamic", "optional": true}}}}}}}}"#;

impl Schemas {
    pub fn read(input: Option<&Input>) -> Result<Self, Diagnostic> {
        let text = input.map(|input| input.read(Format::Schemas)).transpose()?;
        let given = text
            .map(|text| text.layout().and_then(|_| text.parse::<File>()))
            .transpose()?;

        let built_in: File = serde_json::from_str(BUILT_IN).expect("the built-in schema is valid");
        let mut types = HashMap::new();
        for (address, provider) in std::iter::once(built_in)
            .chain(given)
            .flat_map(|file| file.provider_schemas)
        {
            let source = ProviderSource::new(&address);
            for (mode, schemas) in [
                (Mode::Managed, provider.resource_schemas),
                (Mode::Data, provider.data_source_schemas),
            ] {
                let lazy = |(name, json)| {
                    (
                        (source.clone(), mode, name),
                        Arc::new(Lazy {
                            json,
                            decoded: OnceLock::new(),
                        }),
                    )
                };

                types.extend(schemas.into_iter().map(lazy));
            }
        }

        Ok(Self(types))
    }

    pub fn insert(
        &mut self,
        provider: &ProviderSource,
        resource: &ResourceName,
        schema: Arc<Schema>,
    ) {
        let known = Lazy {
            json: Box::default(),
            decoded: Some(schema).into(),
        };

        self.0.insert(
            (provider.clone(), resource.mode, resource.type_name.clone()),
            Arc::new(known),
        );
    }

    pub fn get(&self, provider: &ProviderSource, resource: &ResourceName) -> Option<&Arc<Schema>> {
        let lazy = self
            .0
            .get(&(provider.clone(), resource.mode, resource.type_name.clone()))?;

        lazy.decoded
            .get_or_init(|| {
                Some(Arc::new(
                    serde_json::from_str::<Nested>(lazy.json.get())
                        .ok()?
                        .decode(),
                ))
            })
            .as_ref()
    }
}

impl Nested {
    fn decode(self) -> Schema {
        let attributes = self
            .attributes
            .into_iter()
            .chain(self.block.attributes)
            .map(|(name, a)| (name, a.decode()));

        let blocks = self.block.block_types.into_iter().map(|(name, b)| {
            (
                name,
                Schema {
                    block: true,
                    ..b.decode()
                },
            )
        });

        let object = Shape::Object(attributes.chain(blocks).collect());
        Schema {
            deprecated: self.block.deprecated,
            ..Shape::collection(&self.nesting_mode, object).into()
        }
    }
}

impl Attribute {
    fn decode(self) -> Schema {
        Schema {
            shape: self.nested_type.map_or_else(
                || Shape::from_type(&self.ty),
                |nested| nested.decode().shape,
            ),
            computed: self.computed,
            read_only: self.computed && !self.optional,
            sensitive: self.sensitive,
            deprecated: self.deprecated,
            write_only: self.write_only,
            ..Schema::default()
        }
    }
}
