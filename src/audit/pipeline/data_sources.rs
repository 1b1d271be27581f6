//! Reads data sources and ephemeral resources during a walk, or puts them off where Terraform would.

use std::cell::RefCell;
use std::collections::HashSet;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use crate::audit::inputs::{Inputs, Plans};
use crate::config::{
    Configuration, Evaluator, Graph, Instance, Known, Logins, NodeId, Objects, Providers,
};
use crate::diagnose::is_secret_name;
use crate::live::{Permit, postponed};
use crate::model::{Address, Mode};

/// The objects as a walk has them so far.
pub struct Walked<'a> {
    pub inputs: &'a Inputs,
    pub plans: RefCell<Plans>,
}

pub struct DataReader<'a> {
    walked: &'a Walked<'a>,
    graph: &'a Graph,
    /// The blocks that may feed a provider block.
    behind_providers: HashSet<NodeId>,
    logins: Logins,
}

impl<'a> Walked<'a> {
    pub fn new(inputs: &'a Inputs) -> Self {
        Self {
            inputs,
            plans: RefCell::default(),
        }
    }
}

impl Objects for Walked<'_> {
    fn get(&self, address: &Address) -> Option<Known<'_>> {
        self.inputs.known(address, &self.plans.borrow())
    }

    fn providers(&self) -> Option<&dyn Providers> {
        Some(self.inputs)
    }
}

/// Reads what provider blocks need in order to log in, which has to come before any object is read.
pub fn log_in(inputs: &Inputs, config: &Configuration, cancel: &CancellationToken) -> Plans {
    let walked = Walked::new(inputs);
    let graph = config.graph();
    let reader = DataReader::new(&walked, config);

    let is_needed = |node: &NodeId| reader.reads(*node) && reader.behind_providers.contains(node);
    if reader.behind_providers.iter().any(is_needed) {
        let _timer = tracing::info_span!("log in").entered();
        let evaluator = Evaluator::new(config, &walked);
        let visit = async |node| {
            if is_needed(&node) {
                reader.read(node, &evaluator.visit(node)).await;
            }
        };

        inputs
            .fetchers
            .wait_for(graph.walk(|node| visit(node)), cancel);
    }

    walked.plans.take()
}

impl<'a> DataReader<'a> {
    pub fn new(walked: &'a Walked<'a>, config: &'a Configuration) -> Self {
        let graph = config.graph();
        let mut reader = Self {
            walked,
            graph,
            behind_providers: graph.behind_providers(),
            logins: Logins::default(),
        };

        if reader
            .behind_providers
            .iter()
            .any(|node| reader.reads(*node))
        {
            let used: HashSet<_> = walked.inputs.used_providers().collect();
            let tracer = Evaluator::tracer(config, walked.inputs);
            reader.logins = tracer.logins(|provider| used.contains(provider), is_secret_name);
        }

        reader
    }

    pub fn reads(&self, node: NodeId) -> bool {
        matches!(self.graph.mode_of(node), Some(Mode::Data | Mode::Ephemeral))
    }

    /// `instances` are those of the block `node`.
    pub async fn read(&self, node: NodeId, instances: &[Instance]) {
        let Walked { inputs, plans } = self.walked;
        let mut due = self.postpone(node, instances);

        due.retain(|instance| {
            let source = &instance.provider.source;
            let is_installed = inputs.fetchers.has_provider(source);
            inputs.sources.obstacle(source, is_installed).is_none()
        });

        let permit = |instance: &Instance| self.permit(&instance.address);
        let results = inputs.fetchers.look_up_all(&due, permit).await;

        let mut plans = plans.borrow_mut();
        for (instance, result) in due.into_iter().zip(results) {
            let address = instance.address.clone();
            match result {
                Ok(result) => drop(plans.answers.insert(address, Ok(result))),
                Err(why) => drop(plans.unread.insert(address, why)),
            }
        }
    }

    /// Plans the data sources that Terraform reads only during the apply. Returns the others.
    fn postpone<'i>(&self, node: NodeId, instances: &'i [Instance]) -> Vec<&'i Instance> {
        let Walked { inputs, plans } = self.walked;
        let mut plans = plans.borrow_mut();

        let awaited = self.graph.awaited_among(node, &plans.changing);
        let must_wait = |instance: &&Instance| {
            let module = &instance.address.module;
            let has_unknown = instance
                .value
                .unknowns()
                .iter()
                .any(|why| why.is_unknown_to_plan());
            let has_changing = awaited
                .iter()
                .any(|other| !other.module.is_sibling_of(module));

            instance.address.is_data() && (has_unknown || has_changing)
        };

        let (waiting, due): (Vec<&Instance>, Vec<&Instance>) =
            instances.iter().partition(must_wait);
        for instance in waiting {
            let schema = inputs.schema(&instance.provider.source, &instance.address.resource);
            let change = Arc::new(postponed(instance, schema));
            plans.answers.insert(instance.address.clone(), Ok(change));
        }

        due
    }

    fn permit(&self, address: &Address) -> Permit {
        let is_allowed = address.is_data() && self.walked.inputs.allows_side_effects;

        if is_allowed || self.logins.credentials.contains(address) {
            Permit::Everything
        } else if self.logins.settings.contains(address) {
            Permit::Credentials
        } else {
            Permit::Nothing
        }
    }
}
