//! The data sources and ephemeral resources whose values reach a provider block. Only a tracer knows them.

use std::collections::HashSet;

use super::Evaluator;
use crate::config::lang::{Env, Hop, Origin, Val};
use crate::config::symbol::Symbol;
use crate::model::{Address, Path, ProviderSource};

#[derive(Default)]
pub struct Logins {
    /// Those that give a provider its token or password.
    pub credentials: HashSet<Address>,
    /// Those that give it any argument, and those that these take their own arguments from.
    pub settings: HashSet<Address>,
}

impl Evaluator<'_> {
    /// Of the providers that pass `is_used`. `is_credential` goes by an argument's name.
    pub fn logins(
        &self,
        is_used: impl Fn(&ProviderSource) -> bool,
        is_credential: impl Fn(&str) -> bool,
    ) -> Logins {
        let mut logins = Logins::default();
        let mut open = Vec::new();

        for settings in self.provider_blocks(is_used) {
            settings.each_hop(&mut |origin| open.extend(read_by(origin)));
            note_credentials(&settings, &is_credential, &mut logins.credentials);
        }

        while let Some(address) = open.pop() {
            if logins.settings.insert(address.clone())
                && let Some(traced) = self.trace(&address)
            {
                traced.each_hop(&Path::default(), &mut |origin| open.extend(read_by(origin)));
            }
        }

        logins
    }

    fn provider_blocks(&self, is_used: impl Fn(&ProviderSource) -> bool) -> Vec<Val> {
        let graph = self.config.graph();
        let mut blocks = Vec::new();

        for node in graph.order().iter().map(|node| graph.node(*node)) {
            let Symbol::Provider(name @ (local_name, _)) = &node.symbol else {
                continue;
            };

            for scope in self.instances_of(node.module).iter() {
                if let Some(block) = scope.provider(name)
                    && is_used(&scope.module.provider_source(local_name))
                {
                    blocks.push(self.body(scope, &block.body, &[], &Env::default()));
                }
            }
        }

        blocks
    }
}

fn read_by(origin: &Origin) -> Option<Address> {
    match &origin.hop {
        Hop::Resource(address) if !address.is_managed() => Some(address.clone()),
        _ => None,
    }
}

fn note_credentials(
    val: &Val,
    is_credential: &impl Fn(&str) -> bool,
    found: &mut HashSet<Address>,
) {
    for item in val.items().unwrap_or_default() {
        note_credentials(item, is_credential, found);
    }

    for (name, member) in val.entries().into_iter().flatten() {
        if is_credential(name) {
            member.each_hop(&mut |origin| found.extend(read_by(origin)));
        } else {
            note_credentials(member, is_credential, found);
        }
    }
}
