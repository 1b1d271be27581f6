//! Finds the provider configuration of a resource, through aliases, `providers` maps and inheritance.

use std::rc::Rc;
use std::sync::Arc;

use super::Evaluator;
use super::scope::Scope;
use crate::config::lang::Env;
use crate::config::module::ProviderName;
use crate::config::resource::Resource;
use crate::config::syntax::{Expr, ExprKind, Traverse};
use crate::model::{ProviderConfig, ResourceName, Str, Unknown, Value};

/// Reads `aws` or `aws.west`, which may be in quotes.
fn provider_name(expr: &Expr) -> Option<ProviderName> {
    match &expr.kind {
        ExprKind::Reference(name, steps) => match steps.first() {
            Some(Traverse::Attr(alias)) => Some((name.clone(), Some(alias.clone()))),
            _ => Some((name.clone(), None)),
        },
        ExprKind::String(text) => Some(
            text.split_once('.')
                .map_or((text.clone(), None), |(name, alias)| {
                    (name.into(), Some(alias.into()))
                }),
        ),
        _ => None,
    }
}

impl<'a> Evaluator<'a> {
    pub(super) fn provider_of(
        &self,
        scope: &Rc<Scope<'a>>,
        name: &ResourceName,
        resource: &Resource,
    ) -> Arc<ProviderConfig> {
        let implied = || {
            (
                name.type_name.split('_').next().unwrap_or_default().into(),
                None,
            )
        };
        self.provider(
            scope,
            &resource
                .block
                .body
                .value("provider")
                .and_then(provider_name)
                .unwrap_or_else(implied),
        )
    }

    pub(super) fn provider(
        &self,
        scope: &Rc<Scope<'a>>,
        name: &ProviderName,
    ) -> Arc<ProviderConfig> {
        if let Some(known) = scope.providers.borrow().get(name) {
            return known.clone();
        }
        let config = self.find_provider(scope, name);
        scope
            .providers
            .borrow_mut()
            .insert(name.clone(), config.clone());
        config
    }

    fn find_provider(&self, scope: &Rc<Scope<'a>>, name: &ProviderName) -> Arc<ProviderConfig> {
        let (module, source) = (scope.module, scope.module.provider_source(&name.0));
        let with = |settings| {
            Arc::new(ProviderConfig {
                source: source.clone(),
                alias: name.1.clone(),
                settings,
            })
        };
        let unknown = |reason: String| with(Unknown::Other(reason).into());
        if let Some(block) = module.providers.get(name) {
            if block.body.attribute("for_each").is_some() {
                return unknown("its provider block has for_each".into());
            }
            let settings = self
                .body(scope, &block.body, &["alias", "version"], &Env::default())
                .to_value();
            // In a child module, an empty block only stands in for what the caller passes.
            if scope.caller.is_none() || !settings.is_blank() {
                return with(settings);
            }
        } else if let Some(file) = &module.broken_file {
            return unknown(format!(
                "its provider block may be in {}, which did not load",
                file.display()
            ));
        }
        let Some(caller) = &scope.caller else {
            return if name.1.is_some() {
                unknown("its provider alias is not declared".into())
            } else {
                with(Value::object::<Str>([]))
            };
        };
        let passed = match caller
            .call
            .block
            .body
            .value("providers")
            .map(|map| &map.kind)
        {
            Some(ExprKind::Object(pairs)) => pairs
                .iter()
                .find(|(key, _)| provider_name(key).as_ref() == Some(name)),
            _ => None,
        };
        // A default configuration is inherited by its source, whatever the caller calls that provider.
        let inherited = || {
            let parent = caller.scope.module;
            let mut names = parent.providers.keys().map(|(local, _)| local);
            (
                names
                    .find(|local| parent.provider_source(local) == source)
                    .unwrap_or(&name.0)
                    .clone(),
                name.1.clone(),
            )
        };
        let found = self.provider(
            &caller.scope,
            &passed
                .and_then(|(_, outer)| provider_name(outer))
                .unwrap_or_else(inherited),
        );
        if found.source == source {
            found
        } else {
            with(found.settings.clone())
        }
    }
}
