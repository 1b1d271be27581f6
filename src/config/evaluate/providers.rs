//! Finds the provider configuration of a resource, through aliases, `providers` maps and inheritance.

use std::rc::Rc;
use std::sync::Arc;

use super::Evaluator;
use super::scope::Scope;
use crate::config::lang::Env;
use crate::config::provider_names;
use crate::config::resource::Resource;
use crate::config::symbol::ProviderName;
use crate::model::{ProviderConfig, ResourceName, Str, Unknown, Value};

impl<'a> Evaluator<'a> {
    pub(super) fn provider_of(
        &self,
        scope: &Rc<Scope<'a>>,
        name: &ResourceName,
        resource: &Resource,
    ) -> Arc<ProviderConfig> {
        self.provider(scope, &provider_names::of_resource(name, resource))
    }

    pub(super) fn provider(
        &self,
        scope: &Rc<Scope<'a>>,
        name: &ProviderName,
    ) -> Arc<ProviderConfig> {
        let known = &scope.memory.providers;
        if let Some(config) = known.borrow().get(name) {
            return config.clone();
        }

        let config = self.find_provider(scope, name);
        known.borrow_mut().insert(name.clone(), config.clone());
        config
    }

    fn find_provider(&self, scope: &Rc<Scope<'a>>, name: &ProviderName) -> Arc<ProviderConfig> {
        let (local_name, alias) = name;
        let source = scope.module.provider_source(local_name);
        let with = |settings: Value| {
            Arc::new(ProviderConfig {
                source: source.clone(),
                alias: alias.clone(),
                settings,
            })
        };

        if let Some(settings) = self.own_settings(scope, name) {
            return with(settings);
        }

        let Some(caller) = &scope.caller else {
            return with(match alias {
                Some(_) => Unknown::Other("its provider alias is not declared".into()).into(),
                None => Value::object::<Str>([]),
            });
        };

        let outer =
            provider_names::in_caller(name, scope.module, caller.block, caller.scope.module);
        let found = self.provider(&caller.scope, &outer);
        if found.source == source {
            found
        } else {
            with(found.settings.clone())
        }
    }

    /// `None` if the module leaves this provider to its caller.
    fn own_settings(&self, scope: &Rc<Scope<'a>>, name: &ProviderName) -> Option<Value> {
        let Some(block) = scope.provider(name) else {
            let file = scope.module.broken_file.as_ref()?.display();
            let reason = format!("its provider block may be in {file}, which did not load");
            return Some(Unknown::Other(reason).into());
        };

        if block.body.attribute("for_each").is_some() {
            return Some(Unknown::Other("its provider block has for_each".into()).into());
        }

        let settings = self
            .body(scope, &block.body, &["alias", "version"], &Env::default())
            .to_value();

        // In a child module, an empty block only stands in for what the caller passes.
        let stands_in = scope.caller.is_some() && settings.is_blank();
        (!stands_in).then_some(settings)
    }
}
