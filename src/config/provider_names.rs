//! Which provider configuration a resource or a child module asks for.

use super::module::Module;
use super::resource::Resource;
use super::symbol::ProviderName;
use super::syntax::{Block, Expr, ExprKind, Traverse};
use crate::model::ResourceName;

/// Reads `aws` or `aws.west`, which may be in quotes.
fn provider_name(expr: &Expr) -> Option<ProviderName> {
    match &expr.kind {
        ExprKind::Reference(name, steps) => match steps.first() {
            Some(Traverse::Attr(alias)) => Some((name.clone(), Some(alias.clone()))),
            _ => Some((name.clone(), None)),
        },
        ExprKind::String(text) => match text.split_once('.') {
            Some((name, alias)) => Some((name.into(), Some(alias.into()))),
            None => Some((text.clone(), None)),
        },
        _ => None,
    }
}

/// The resource's `provider` argument, or else the first word of its type.
pub fn of_resource(name: &ResourceName, resource: &Resource) -> ProviderName {
    let named = resource
        .block
        .body
        .value("provider")
        .and_then(provider_name);

    named.unwrap_or_else(|| {
        let first_word = name.type_name.split('_').next().unwrap_or_default();
        (first_word.into(), None)
    })
}

/// What `caller` calls the configuration that `child` gets as `name` through the block `call`.
pub fn in_caller(
    name: &ProviderName,
    child: &Module,
    call: &Block,
    caller: &Module,
) -> ProviderName {
    let passed = match call.body.value("providers").map(|map| &map.kind) {
        Some(ExprKind::Object(pairs)) => pairs.as_slice(),
        _ => &[],
    };

    let entry = passed
        .iter()
        .find(|(key, _)| provider_name(key).as_ref() == Some(name));

    if let Some(outer) = entry.and_then(|(_, outer)| provider_name(outer)) {
        return outer;
    }

    // A default configuration is inherited by its source, whatever the caller calls that provider.
    let (local_name, alias) = name;
    let source = child.provider_source(local_name);
    let mut declared = caller.providers.keys().map(|(declared, _)| declared);
    let inherited = declared.find(|declared| caller.provider_source(declared) == source);

    (inherited.unwrap_or(local_name).clone(), alias.clone())
}
