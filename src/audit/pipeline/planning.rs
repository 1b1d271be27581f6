//! Has the providers plan what they have read, in one walk over the graph.
//!
//! A block is evaluated once all that it refers to has been planned, so each object is planned once. Blocks that do not
//! depend on each other are planned at the same time.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::{Pipeline, probes, subjects};
use crate::audit::inputs::{Inputs, Plans};
use crate::config::{Configuration, Evaluator, Instance, Known, NodeId, Objects, Trigger};
use crate::diagnose::{Subject, Verdict, diagnose};
use crate::live::{Failure, Live, PlanRequest};
use crate::model::{Address, Value};
use crate::state::{Action, Change};

/// One walk, and what it has planned so far.
struct Planner<'a> {
    inputs: &'a Inputs,
    /// In the order of their addresses, as the state alone let them be evaluated.
    subjects: &'a [Subject],
    /// The subjects that each block was found to declare then.
    declared: HashMap<NodeId, Vec<&'a Subject>>,
    plans: RefCell<Plans>,
}

impl Pipeline {
    pub(super) fn plan(&mut self, cancel: &CancellationToken) {
        let _timer = tracing::info_span!("plan").entered();
        let inputs = self.objects.inputs.clone();

        let planner = Planner::new(&inputs, &self.subjects, &self.config);
        planner.walk(&self.config, cancel);
        self.objects.plans = planner.plans.into_inner();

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
    fn new(inputs: &'a Inputs, subjects: &'a [Subject], config: &Configuration) -> Self {
        let mut declared: HashMap<NodeId, Vec<&Subject>> = HashMap::new();
        let mut plans = Plans::default();

        for subject in subjects {
            match subject
                .instance()
                .and(config.graph().block_of(&subject.address))
            {
                Some(block) => declared.entry(block).or_default().push(subject),
                None if will_change(subject) => plans.changing.push(subject.address.clone()),
                None => {}
            }
        }

        Self {
            inputs,
            subjects,
            declared,
            plans: RefCell::new(plans),
        }
    }

    fn walk(&self, config: &Configuration, cancel: &CancellationToken) {
        let evaluator = Evaluator::new(config, self);
        let walk = config
            .graph()
            .walk(|node| self.visit(&evaluator, node, cancel));

        self.inputs.fetchers.wait_for(walk, cancel);

        if cancel.is_cancelled() {
            let answers = &mut self.plans.borrow_mut().answers;
            for subject in self
                .declared
                .values()
                .flatten()
                .filter(|subject| subject.live_values().is_some())
            {
                answers
                    .entry(subject.address.clone())
                    .or_insert(Err(Failure::Cancelled));
            }
        }
    }

    async fn visit(&self, evaluator: &Evaluator<'_>, node: NodeId, cancel: &CancellationToken) {
        if cancel.is_cancelled() {
            return;
        }

        let mut instances = evaluator.visit(node);
        instances.retain(|instance| instance.address.is_managed());
        self.note_lost_instances(evaluator, node, &instances);

        let requests: Vec<_> = instances
            .iter()
            .filter_map(|instance| self.request(instance))
            .collect();

        let answers = self.inputs.fetchers.plan_all(&requests).await;

        let mut plans = self.plans.borrow_mut();
        for (request, answer) in requests.iter().zip(answers) {
            let address = request.instance.address.clone();
            plans
                .answers
                .extend(answer.map(|answer| (address, answer.map(Arc::new))));
        }

        for instance in instances {
            self.conclude(instance, &mut plans);
        }
    }

    fn subject(&self, address: &Address) -> Option<&'a Subject> {
        let position = self
            .subjects
            .binary_search_by(|subject| subject.address.cmp(address));

        Some(&self.subjects[position.ok()?])
    }

    fn request<'i>(&'i self, instance: &'i Instance) -> Option<PlanRequest<'i>> {
        let stored = self.subject(&instance.address)?.stored.as_deref()?;
        let mut triggers = instance.resource.triggers(instance.address.key.as_ref());

        Some(PlanRequest {
            triggered: triggers.any(|trigger| self.fires(trigger, instance)),
            ..PlanRequest::new(instance, stored)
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

        let is_named = |other: &&Subject| trigger.key.is_none() || trigger.key == other.address.key;

        let plans = self.plans.borrow();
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
            (_, None) => !self.inputs.is_targeted,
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
        self.plans.borrow_mut().changing.extend(lost.cloned());
    }
}

impl Objects for Planner<'_> {
    fn get(&self, address: &Address) -> Option<Known<'_>> {
        self.inputs.known(address, &self.plans.borrow())
    }

    fn any_changing(&self, test: &dyn Fn(&Address) -> bool) -> bool {
        self.plans.borrow().changing.iter().any(test)
    }
}

/// By a plan file, or else by our own comparison.
fn will_change(subject: &Subject) -> bool {
    if let Some(change) = &subject.plan.change {
        return change.action != Action::NoOp;
    }

    let findings = diagnose(subject).findings;
    findings
        .iter()
        .any(|finding| finding.verdict != Verdict::Silent)
}
