//! Brings the state into the types of the installed providers.

use std::collections::HashMap;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::Inputs;
use crate::model::{Diagnostic, ProviderSource, ResourceName, Schema};

impl Inputs {
    /// Takes the schemas of all types in use from the installed providers, and fits the state to them.
    pub fn adopt_provider_schemas(&mut self, cancel: &CancellationToken) {
        let _timer = tracing::info_span!("schemas").entered();
        let Self {
            state,
            schemas,
            fetchers,
            blocks,
            ..
        } = self;

        let mut by_type = HashMap::new();
        let mut adopt =
            |provider: &ProviderSource, resource: &ResourceName| -> Option<Arc<Schema>> {
                let ask = || {
                    let schema = fetchers
                        .wait_for(fetchers.provider_schema(provider, resource), cancel)??;
                    schemas.insert(provider, resource, schema.clone());
                    Some(schema)
                };

                let key = (provider.clone(), resource.mode, resource.type_name.clone());
                by_type.entry(key).or_insert_with(ask).clone()
            };

        for (provider, resource) in blocks.iter() {
            adopt(provider, resource);
        }

        let mut needs_fitting = HashMap::new();
        for object in state.objects.values_mut() {
            let Some(schema) = adopt(&object.provider, &object.address.resource) else {
                continue;
            };

            let kind = (Arc::as_ptr(&schema), object.wire.flat.is_some());
            let is_unfitted = needs_fitting
                .entry(kind)
                .or_insert_with(|| object.needs_fitting(&schema));
            if *is_unfitted && object.wire.stored_type.is_none() {
                Arc::make_mut(object).fit(Some(&schema));
            }
        }
    }

    /// Has the objects that a `moved` block gives another type converted by the provider of that type.
    pub fn convert_moved_objects(&mut self, cancel: &CancellationToken) {
        let fetchers = &self.fetchers;

        for object in self.state.objects.values_mut() {
            let Some(stored_type) = &object.wire.stored_type else {
                continue;
            };

            let mut blocks = self.blocks.iter();
            let declared = blocks.find(|(_, block)| *block == object.address.resource);
            let Some((provider, _)) = declared else {
                continue;
            };

            if !provider.is_built_in() && !fetchers.has_provider(provider) {
                continue;
            }

            match fetchers.wait_for(fetchers.convert(provider, object, stored_type), cancel) {
                Some(Ok(converted)) => *object = Arc::new(converted),
                Some(Err(failure)) => self.diagnostics.push(Diagnostic::error(format!(
                    "a {stored_type} cannot be moved to {}: {failure}",
                    object.address
                ))),
                None => {}
            }
        }
    }
}
