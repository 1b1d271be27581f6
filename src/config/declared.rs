//! What a configuration declares, as far as that takes no evaluation.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::module::Module;
use super::{Configuration, Instance, Resource, provider_names};
use crate::model::{
    Address, Path, ProviderConfig, ProviderSource, ResourceName, Str, Typed, Value,
};

impl Configuration {
    /// The resources, data sources and ephemeral resources of all modules, each with its provider.
    pub fn blocks(&self) -> BTreeSet<(ProviderSource, ResourceName)> {
        let mut blocks = BTreeSet::new();
        let mut open: Vec<&Module> = vec![&self.root];

        while let Some(module) = open.pop() {
            for (name, resource) in &module.resources {
                let (local_name, _) = provider_names::of_resource(name, resource);
                blocks.insert((module.provider_source(&local_name), name.clone()));
            }

            let called = module.calls.values();
            open.extend(called.filter_map(|call| call.module.as_ref().ok()));
        }

        blocks
    }

    /// The block that would declare the object at `address`, whatever its keys.
    pub fn block_at(&self, address: &Address) -> Option<&Arc<Resource>> {
        let mut module = &self.root;
        for step in address.module.steps() {
            module = module.calls.get(&step.name)?.module.as_ref().ok()?;
        }

        module.resources.get(&address.resource)
    }

    /// A root output, as an object whose one attribute is `value`.
    pub fn output_instance(&self, name: &Str, value: Typed) -> Option<Instance> {
        let block = self.root.outputs.get(name)?;
        let is_sensitive = block.body.flag_is("sensitive", true);
        let provider = ProviderConfig {
            source: ProviderSource::built_in(),
            alias: None,
            settings: Value::Null,
        };

        Some(Instance {
            address: Address::of_output(name.clone()),
            resource: Arc::new(Resource::new(block.clone())),
            provider: Arc::new(provider),
            value: Value::object([("value", value.value)]),
            sensitive: Vec::from_iter(is_sensitive.then(|| Path::attr("value"))),
            types: value
                .ty
                .into_iter()
                .map(|ty| ("value".into(), ty))
                .collect(),
            depends_on: Vec::new(),
        })
    }
}
