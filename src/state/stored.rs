//! A state and its objects, whichever format they were read from.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;

use crate::model::{Address, DynamicTypes, Path, ProviderSource, Schema, Str, Value, conform};

/// Attributes in the form of Terraform 0.11.
pub type Flat = BTreeMap<String, String>;

#[derive(Default)]
pub struct State {
    pub serial: Option<u64>,
    pub lineage: Option<String>,
    pub objects: Vec<Stored>,
    /// The root module's.
    pub outputs: BTreeMap<Str, Output>,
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

/// What the file keeps of an object besides its values. Most of it only its provider makes sense of.
#[derive(Clone, Default)]
pub struct Wire {
    /// With its host.
    pub provider_address: Str,
    /// The type that it was stored as, if a `moved` block gives it another and no provider has converted it.
    pub stored_type: Option<Str>,
    /// The blocks that it depended on at the last apply, if the file tells.
    pub dependencies: Option<Box<[Str]>>,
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

impl State {
    pub(super) fn with_outputs(self, outputs: BTreeMap<Str, Output>) -> Self {
        let sensitive = outputs.values().filter(|output| output.sensitive);

        Self {
            sensitive_outputs: sensitive.map(|output| output.value.clone()).collect(),
            outputs,
            ..self
        }
    }
}

impl Stored {
    /// A root output, as an object whose one attribute is `value`.
    pub fn of_output(name: &Str, output: &Output) -> Self {
        Self {
            address: Address::of_output(name.clone()),
            provider: ProviderSource::built_in(),
            provider_alias: None,
            provider_in_module: false,
            attributes: Value::object([("value", output.value.clone())]),
            sensitive: Vec::from_iter(output.sensitive.then(|| Path::attr("value"))),
            tainted: false,
            wire: Wire::default(),
        }
    }

    /// Whether the last apply is known to have seen no way from this object to the block of `other`.
    pub fn is_independent_of(&self, other: &Address) -> bool {
        let block = other.block_name();
        let dependencies = self.wire.dependencies.as_ref();

        dependencies.is_some_and(|all| all.iter().all(|name| **name != block))
    }

    /// Whether it is known to have been imported, and not applied since.
    ///
    /// The older SDK notes a schema version of 0 only on an import. An apply drops that note.
    pub fn is_only_imported(&self) -> bool {
        let private = BASE64_STANDARD.decode(&*self.wire.private);
        let notes = private
            .ok()
            .and_then(|json| serde_json::from_slice::<Value>(&json).ok());

        notes.is_some_and(|notes| notes.get("schema_version").and_then(Value::as_str) == Some("0"))
    }

    pub fn types(&self) -> DynamicTypes {
        let written = self.wire.wrapped.iter().flat_map(Value::entries);
        let wrapped = written.filter(|(name, value)| self.attributes.get(name) != Some(value));

        wrapped
            .filter_map(|(name, value)| Some((name.clone(), value.get("type")?.clone())))
            .collect()
    }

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

        match unwrapped(&written, schema) {
            Some(unwrapped) => {
                self.attributes = unwrapped;
                self.wire.wrapped = Some(written);
            }
            None => self.attributes = written,
        }
    }
}

#[derive(Clone, Default, Deserialize)]
pub struct Output {
    #[serde(default)]
    pub value: Value,
    #[serde(default, rename = "type")]
    pub ty: Value,
    #[serde(default)]
    pub sensitive: bool,
}

/// `None` if no attribute is wrapped.
fn unwrapped(attributes: &Value, schema: Option<&Schema>) -> Option<Value> {
    let inner = |name: &str, value: &Value| {
        let inner = value.get("value")?;
        let ty = value.get("type")?;
        let is_dynamic = match schema.and_then(|schema| schema.member(name)) {
            Some(member) => member.is_dynamic(),
            // A map of strings cannot hold the array that describes a collection type.
            None => ty.as_array().is_some() || (ty.as_str().is_some() && inner.as_str().is_none()),
        };

        (is_dynamic && value.entries().count() == 2).then(|| inner.clone())
    };

    let mut members = attributes.entries();
    if !members.any(|(name, value)| inner(name, value).is_some()) {
        return None;
    }

    let members = attributes.entries().map(|(name, value)| {
        let bare = inner(name, value).unwrap_or_else(|| value.clone());
        (name.clone(), bare)
    });
    Some(Value::object(members))
}
