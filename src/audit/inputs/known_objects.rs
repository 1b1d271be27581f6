//! What a reference to an object reads: its provider's plan, or else a plan file's, or else the state.

use std::collections::HashMap;
use std::sync::Arc;

use super::Inputs;
use crate::config::{Known, Objects};
use crate::live::Failure;
use crate::model::{Address, ProviderSource, Schema};
use crate::state::{Action, Change};

/// What the installed providers plan.
#[derive(Clone, Default)]
pub struct Plans {
    pub answers: HashMap<Address, Result<Arc<Change>, Failure>>,
    /// The objects that the next apply changes, whether or not a provider has said so.
    pub changing: Vec<Address>,
}

#[derive(Clone)]
pub struct KnownObjects {
    pub inputs: Arc<Inputs>,
    /// Empty until providers have planned.
    pub plans: Plans,
}

/// The objects as the last apply left them.
pub struct AppliedObjects<'a>(pub &'a KnownObjects);

impl KnownObjects {
    pub fn unplanned(inputs: Arc<Inputs>) -> Self {
        Self {
            inputs,
            plans: Plans::default(),
        }
    }
}

impl Inputs {
    pub fn known(&self, address: &Address, plans: &Plans) -> Option<Known<'_>> {
        if let Some(Ok(change)) = plans.answers.get(address) {
            return Some(Known {
                value: Some(change.outcome().clone()).filter(|value| !value.is_null())?,
                sensitive: &self.state.object_for(address)?.sensitive,
                schema: self.schema_of(&change.provider, address),
                planned: true,
            });
        }

        let plan = self.plan.as_deref();
        let change = plan.and_then(|plan| plan.changes.get(address));
        let leaves_object = |change: &&Change| {
            change.action != Action::Delete && change.after.as_object().is_some()
        };

        if let Some(change) = change.filter(leaves_object) {
            return Some(Known {
                value: change.after.clone(),
                sensitive: &change.sensitive,
                schema: self.schema_of(&change.provider, address),
                planned: true,
            });
        }

        // A plan reads data sources anew.
        let stored = self.state.object_for(address)?;
        let reread = plan.and_then(|plan| plan.refreshed.get(address)?.as_ref());
        Some(Known {
            value: reread.unwrap_or(&stored.attributes).clone(),
            sensitive: &stored.sensitive,
            schema: self.schema_of(&stored.provider, address),
            planned: reread.is_some(),
        })
    }

    fn schema_of(&self, provider: &ProviderSource, address: &Address) -> Option<&Schema> {
        let schema = self.schemas.get(provider, &address.resource)?;
        Some(schema)
    }
}

impl Objects for KnownObjects {
    fn get(&self, address: &Address) -> Option<Known<'_>> {
        self.inputs.known(address, &self.plans)
    }

    fn any_changing(&self, test: &dyn Fn(&Address) -> bool) -> bool {
        self.plans.changing.iter().any(test)
    }
}

/// Before any provider has planned.
impl Objects for Inputs {
    fn get(&self, address: &Address) -> Option<Known<'_>> {
        self.known(address, &Plans::default())
    }
}

impl Objects for AppliedObjects<'_> {
    fn get(&self, address: &Address) -> Option<Known<'_>> {
        Some(Known {
            value: self.0.inputs.state.object_for(address)?.attributes.clone(),
            planned: true,
            ..self.0.get(address)?
        })
    }
}
