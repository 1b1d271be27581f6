//! Has the providers plan what they have read, in one walk over the graph.
//!
//! A block is evaluated once all that it refers to has been planned, so each object is planned once. Blocks that do not
//! depend on each other are planned at the same time.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::data_sources::{DataReader, Walked};
use super::{Pipeline, probes, subjects};
use crate::audit::inputs::Plans;
use crate::config::{Configuration, Evaluator, Graph, Instance, NodeId, Trigger};
use crate::diagnose::{Case, Subject};
use crate::live::{Before, Failure, Live, PlanRequest};
use crate::model::{Action, Address, Value};
use crate::state::Change;

/// One walk.
struct Planner<'a> {
    walked: &'a Walked<'a>,
    data_reader: DataReader<'a>,
    /// In the order of their addresses, as they were evaluated before the walk.
    subjects: &'a [Subject],
    /// The subjects that each block was found to declare then.
    declared: HashMap<NodeId, Vec<&'a Subject>>,
    /// With targets: their blocks, and all that those depend on.
    wanted: Option<HashSet<NodeId>>,
    /// All that lies downstream of another state's sensitive output. We keep its mark, and Terraform does not.
    overmarked: RefCell<HashSet<NodeId>>,
    graph: &'a Graph,
}

impl Pipeline {
    pub(super) fn plan(&mut self, cancel: &CancellationToken) {
        let _timer = tracing::info_span!("plan").entered();
        let inputs = self.objects.inputs.clone();

        let walked = Walked::new(&inputs);
        Planner::new(&walked, &self.subjects, &self.config).walk(&self.config, cancel);
        self.objects.plans = walked.plans.take();

        // The walk meets errors in the order in which providers answer, so it is not what gets reported.
        self.evaluation = Evaluator::new(&self.config, &self.objects).run();
        self.subjects = subjects::regather(
            &self.objects,
            &self.config,
            &mut self.evaluation,
            self.subjects.iter(),
        );

        probes::attach(&mut self.subjects, &inputs.fetchers, cancel);
    }
}

impl<'a> Planner<'a> {
    fn new(walked: &'a Walked<'a>, subjects: &'a [Subject], config: &'a Configuration) -> Self {
        let graph = config.graph();
        let mut declared: HashMap<NodeId, Vec<&Subject>> = HashMap::new();
        let changing = &mut walked.plans.borrow_mut().changing;

        for subject in subjects {
            match subject.instance().and(graph.block_of(&subject.address)) {
                Some(block) => declared.entry(block).or_default().push(subject),
                None if will_change(subject) => changing.push(subject.address.clone()),
                None => {}
            }
        }

        let upstream = || super::upstream_of(subjects.iter(), graph);

        Self {
            walked,
            data_reader: DataReader::new(walked, config),
            overmarked: RefCell::default(),
            graph,
            wanted: walked.inputs.is_targeted.then(upstream),
            subjects,
            declared,
        }
    }

    fn walk(&self, config: &Configuration, cancel: &CancellationToken) {
        let evaluator = Evaluator::new(config, self.walked);
        let walk = config
            .graph()
            .walk(|node| self.visit(&evaluator, node, cancel));

        self.walked.inputs.fetchers.wait_for(walk, cancel);

        if cancel.is_cancelled() {
            let answers = &mut self.walked.plans.borrow_mut().answers;
            let declared = self.declared.values().flatten();
            for subject in declared.filter(|subject| subject.live_values().is_some()) {
                answers
                    .entry(subject.address.clone())
                    .or_insert(Err(Failure::Cancelled));
            }
        }
    }

    async fn visit(&self, evaluator: &Evaluator<'_>, node: NodeId, cancel: &CancellationToken) {
        let is_wanted = self
            .wanted
            .as_ref()
            .is_none_or(|wanted| wanted.contains(&node));
        if cancel.is_cancelled() || !is_wanted {
            return;
        }

        let instances = evaluator.visit(node);
        if self.data_reader.reads(node) {
            Box::pin(self.data_reader.read(node, &instances)).await;
            return self.note_secrets_of_other_states(node, &instances);
        }

        self.note_lost_instances(evaluator, node, &instances);
        if self.walked.inputs.sources.providers && !instances.is_empty() {
            Box::pin(self.ask_providers(node, &instances, &evaluator.imports_into(node))).await;
        }

        let mut plans = self.walked.plans.borrow_mut();
        for instance in instances {
            self.conclude(instance, &mut plans);
        }
    }

    fn note_secrets_of_other_states(&self, node: NodeId, instances: &[Instance]) {
        let plans = self.walked.plans.borrow();
        let has_secret = |instance: &Instance| match plans.answers.get(&instance.address) {
            Some(Ok(result)) => result.provider.is_built_in() && !result.sensitive.is_empty(),
            _ => false,
        };

        if instances.iter().any(has_secret) {
            self.overmarked
                .borrow_mut()
                .extend(self.graph.downstream(vec![node]));
        }
    }

    async fn ask_providers(
        &self,
        node: NodeId,
        instances: &[Instance],
        imports: &HashMap<Address, Value>,
    ) {
        let is_overmarked = self.overmarked.borrow().contains(&node);
        let requests: Vec<_> = instances
            .iter()
            .filter_map(|instance| self.request(instance, imports.get(&instance.address)))
            .map(|request| PlanRequest {
                is_overmarked,
                ..request
            })
            .collect();

        let answers = self.walked.inputs.fetchers.plan_all(&requests).await;

        let mut plans = self.walked.plans.borrow_mut();
        for (request, answer) in requests.iter().zip(answers) {
            let address = request.instance.address.clone();
            plans
                .answers
                .extend(answer.map(|answer| (address, answer.map(Arc::new))));
        }
    }

    fn subject(&self, address: &Address) -> Option<&'a Subject> {
        let position = self
            .subjects
            .binary_search_by(|subject| subject.address.cmp(address));

        Some(&self.subjects[position.ok()?])
    }

    fn request<'i>(
        &'i self,
        instance: &'i Instance,
        import: Option<&'i Value>,
    ) -> Option<PlanRequest<'i>> {
        let inputs = self.walked.inputs;
        let subject = self.subject(&instance.address);
        if subject.is_none() && inputs.is_targeted {
            return None;
        }

        let is_gone = subject.is_some_and(|subject| subject.reading.live == Live::Gone);
        let before = match inputs.state.object_for(&instance.address) {
            None => import.map_or(Before::Absent, Before::Imported),
            Some(_) if is_gone => Before::Absent,
            Some(stored) if stored.wire.stored_type.is_some() => return None,
            Some(stored) => Before::Stored(stored),
        };

        let mut triggers = instance.resource.triggers(instance.address.key.as_ref());
        let exists = !matches!(before, Before::Absent);

        Some(PlanRequest {
            triggered: exists && triggers.any(|trigger| self.fires(trigger, instance)),
            ..PlanRequest::new(instance, before)
        })
    }

    /// Whether an entry of `replace_triggered_by` names something that changes.
    fn fires(&self, trigger: Trigger, instance: &Instance) -> bool {
        let first = Address::new(
            instance.address.module.clone(),
            trigger.resource.clone(),
            None,
        );

        let start = self.subjects.partition_point(|other| other.address < first);
        let is_of_block = |other: &&Subject| {
            other.address.module == first.module && other.address.resource == first.resource
        };

        let is_named = |other: &&Subject| trigger.names(&other.address, &first.module);

        let plans = self.walked.plans.borrow();
        let changes = |other: &Subject| {
            let change = match plans.answers.get(&other.address) {
                Some(answer) => answer.as_ref().ok(),
                None => other.plan.change.as_ref(),
            };

            let Some((change, live)) = change.zip(other.live_values()) else {
                return false;
            };

            let path = &trigger.path;
            let is_at_path = path.root().is_none() || change.outcome().at(path) != live.at(path);
            matches!(change.action, Action::Update | Action::Replace) && is_at_path
        };

        self.subjects[start..]
            .iter()
            .take_while(is_of_block)
            .filter(is_named)
            .any(changes)
    }

    /// Records whether the apply changes an instance, which decides whether a data source has to wait for it.
    fn conclude(&self, instance: Instance, plans: &mut Plans) {
        let address = instance.address.clone();
        let subject = self.subject(&address);

        if subject.is_some_and(|subject| subject.reading.live == Live::Gone) {
            let recreated = Change::new(
                Action::Create,
                instance.provider.source.clone(),
                Value::Null,
            );

            plans
                .answers
                .entry(address.clone())
                .or_insert(Ok(Arc::new(recreated)));
        }

        let changes = match (plans.answers.get(&address), subject) {
            (Some(Ok(change)), _) => change.action != Action::NoOp,
            (_, Some(subject)) => will_change(&subject.reconfigured(instance)),
            // A planned value has given its block another key.
            (_, None) => !self.walked.inputs.is_targeted,
        };

        if changes {
            plans.changing.push(address);
        }
    }

    /// A planned value can also take a key away, and the apply then destroys that instance.
    fn note_lost_instances(&self, evaluator: &Evaluator, block: NodeId, instances: &[Instance]) {
        let Some(declared) = self.declared.get(&block) else {
            return;
        };

        let present: HashSet<&Address> =
            instances.iter().map(|instance| &instance.address).collect();

        let stored = declared.iter().filter(|subject| subject.stored.is_some());
        let addresses = stored.map(|subject| &subject.address);
        let lost = addresses
            .filter(|address| !present.contains(address) && !evaluator.has_gap_at(address));
        let mut plans = self.walked.plans.borrow_mut();
        plans.changing.extend(lost.cloned());
    }
}

/// By a plan file, or else by our own comparison.
fn will_change(subject: &Subject) -> bool {
    Case::new(subject.clone()).action() != Action::NoOp
}
