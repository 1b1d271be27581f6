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
  "resource_schemas": {"terraform_data": {"block": {
  "block_types": {"store": {"nesting_mode": "single", "block": {"attributes": {
    "input": {"type": "dynamic", "optional": true, "write_only": true},
    "output": {"type": "dynamic", "computed": true},
    "sensitive_output": {"type": "dynamic", "computed": true, "sensitive": true},
    "version": {"type": "dynamic", "optional": true},
    "sensitive": {"type": "bool", "optional": true},
    "replace": {"type": "bool", "optional": true}}}}},
  "attributes": {
    "id": {"type": "string", "computed": true},
    "input": {"type": "dynamic", "optional": true},
    "output": {"type": "dynamic", "computed": true},
    "triggers_replace": {"type": "dynamic", "optional": true}}}}}}}}"#;

impl Schemas {
    pub fn read(input: Option<&Input>) -> Result<Self, Diagnostic> {
        let built_in: File = serde_json::from_str(BUILT_IN).expect("the built-in schema is valid");
        let mut schemas = Self(HashMap::new());
        schemas.add_file(built_in);

        if let Some(input) = input {
            let text = input.read(Format::Schemas)?;
            text.layout()?;
            schemas.add_file(text.parse()?);
        }

        Ok(schemas)
    }

    fn add_file(&mut self, file: File) {
        for (address, provider) in file.provider_schemas {
            let source = ProviderSource::new(&address);
            self.add_types(&source, Mode::Managed, provider.resource_schemas);
            self.add_types(&source, Mode::Data, provider.data_source_schemas);
        }
    }

    fn add_types(
        &mut self,
        provider: &ProviderSource,
        mode: Mode,
        types: BTreeMap<Str, Box<RawValue>>,
    ) {
        for (type_name, json) in types {
            let key = (provider.clone(), mode, type_name);
            let decoded = OnceLock::new();
            self.0.insert(key, Arc::new(Lazy { json, decoded }));
        }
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

        let key = (provider.clone(), resource.mode, resource.type_name.clone());
        self.0.insert(key, Arc::new(known));
    }

    pub fn get(&self, provider: &ProviderSource, resource: &ResourceName) -> Option<&Arc<Schema>> {
        let key = (provider.clone(), resource.mode, resource.type_name.clone());
        self.0.get(&key)?.schema()
    }
}

impl Lazy {
    fn schema(&self) -> Option<&Arc<Schema>> {
        let decode = || {
            let nested: Nested = serde_json::from_str(self.json.get()).ok()?;
            Some(Arc::new(nested.decode()))
        };

        self.decoded.get_or_init(decode).as_ref()
    }
}

impl Nested {
    fn decode(self) -> Schema {
        let mut members = BTreeMap::new();
        for (name, attribute) in self.attributes.into_iter().chain(self.block.attributes) {
            members.insert(name, attribute.decode());
        }
        for (name, nested) in self.block.block_types {
            let mut schema = nested.decode();
            schema.block = true;
            members.insert(name, schema);
        }

        let object = Shape::Object(members);
        Schema {
            deprecated: self.block.deprecated,
            ..Shape::collection(&self.nesting_mode, object).into()
        }
    }
}

impl Attribute {
    fn decode(self) -> Schema {
        let shape = match self.nested_type {
            Some(nested) => nested.decode().shape,
            None => Shape::from_type(&self.ty),
        };

        Schema {
            shape,
            computed: self.computed,
            read_only: self.computed && !self.optional,
            sensitive: self.sensitive,
            deprecated: self.deprecated,
            write_only: self.write_only,
            ..Schema::default()
        }
    }
}
