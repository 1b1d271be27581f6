//! What a reference to an object reads: its provider's plan, or else a plan file's, or else the state.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Inputs;
use crate::config::{CallError, Known, Objects, Providers};
use crate::live::{Failure, Unread};
use crate::model::{Action, Address, ProviderSource, ResourceName, Schema, Typed};
use crate::state::{Change, Stored};

/// What the installed providers plan.
#[derive(Clone, Default)]
pub struct Plans {
    /// For a data source, the change holds its result.
    pub answers: HashMap<Address, Result<Arc<Change>, Failure>>,
    pub unread: HashMap<Address, Unread>,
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

    /// Whether the data source at `address` is read only during the apply.
    pub fn is_postponed(&self, address: &Address) -> bool {
        let change = match self.plans.answers.get(address) {
            Some(answer) => answer.as_deref().ok(),
            None => self.inputs.planned_in_file(address),
        };

        change.is_some_and(|change| change.action == Action::Read)
    }
}

impl Inputs {
    pub fn known(&self, address: &Address, plans: &Plans) -> Option<Known<'_>> {
        if let Some(Ok(change)) = plans.answers.get(address) {
            return self.as_planned(address, change);
        }

        let change = self.planned_in_file(address);
        let leaves_object = |change: &&Change| {
            change.action != Action::Delete && change.after.as_object().is_some()
        };

        if let Some(change) = change.filter(leaves_object) {
            return self.as_planned(address, change);
        }

        // A plan reads data sources anew.
        let stored = self.as_stored(self.state.object_for(address)?)?;
        let plan = self.plan.as_deref();
        match plan.and_then(|plan| plan.refreshed.get(address)?.as_ref()) {
            Some(reread) => Some(Known {
                value: reread.clone(),
                planned: true,
                ..stored
            }),
            None => Some(stored),
        }
    }

    fn planned_in_file(&self, address: &Address) -> Option<&Change> {
        self.plan.as_deref()?.changes.get(address)
    }

    fn as_planned(&self, address: &Address, change: &Change) -> Option<Known<'_>> {
        Some(Known {
            value: Some(change.outcome().clone()).filter(|value| !value.is_null())?,
            sensitive: change.sensitive.clone(),
            schema: self.schema(&change.provider, &address.resource),
            types: change.types.clone(),
            planned: true,
        })
    }

    /// As an apply left it, with the configuration of that time in it.
    pub fn as_applied(&self, stored: &Stored) -> Option<Known<'_>> {
        Some(Known {
            planned: true,
            ..self.as_stored(stored)?
        })
    }

    /// `None` while it still has the attributes of another type.
    fn as_stored(&self, stored: &Stored) -> Option<Known<'_>> {
        stored.wire.stored_type.is_none().then(|| Known {
            value: stored.attributes.clone(),
            sensitive: stored.sensitive.clone(),
            schema: self.schema(&stored.provider, &stored.address.resource),
            types: stored.types(),
            planned: false,
        })
    }
}

impl Providers for Inputs {
    fn schema(&self, provider: &ProviderSource, resource: &ResourceName) -> Option<&Schema> {
        let schema = self.schemas.get(provider, resource)?;
        Some(schema)
    }

    fn call(
        &self,
        provider: &ProviderSource,
        function: &str,
        args: Vec<Typed>,
    ) -> Option<Result<Typed, CallError>> {
        let is_run = self.sources.providers && self.fetchers.has_provider(provider);
        is_run.then(|| self.fetchers.call(provider, function, args))
    }

    fn stand_in(&self, path: &Path) -> Option<PathBuf> {
        self.fetchers.stand_in(path)
    }
}

impl Objects for KnownObjects {
    fn get(&self, address: &Address) -> Option<Known<'_>> {
        self.inputs.known(address, &self.plans)
    }

    fn providers(&self) -> Option<&dyn Providers> {
        Some(&*self.inputs)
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
        let inputs = &self.0.inputs;
        inputs.as_applied(inputs.state.object_for(address)?)
    }

    fn providers(&self) -> Option<&dyn Providers> {
        self.0.providers()
    }
}
