//! The root outputs that a plan changes. Each is a subject whose one attribute is `value`.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use super::Pipeline;
use crate::config::{Instance, NodeId};
use crate::diagnose::{
    Configured, Context, Planned, ResourceType, Subject, Undetermined, is_secret_name,
};
use crate::live::{Live, NotFetched};
use crate::model::{
    Action, Address, Path, ProviderSource, Schema, Shape, Str, Typed, Unknown, Value,
};
use crate::state::{ActionReason, Change, Output, Plan, Stored};

const OUTDATED: &str = "a fix has changed what it rests on; make a new plan";

impl Pipeline {
    /// Those that stay as they are, for all to see, are left out.
    pub(super) fn output_subjects(&self) -> Vec<Subject> {
        let inputs = &self.objects.inputs;

        match &inputs.plan {
            _ if inputs.is_targeted => Vec::new(),
            Some(plan) if !inputs.runs_providers() => self.outputs_of_plan(plan),
            _ => self.compared_outputs(),
        }
    }

    fn output_instance(&self, name: &Str) -> Option<Instance> {
        let output = self.evaluation.outputs.get(name)?;
        let value = Typed {
            value: output.value.clone(),
            ty: output.ty.clone(),
        };

        self.config.output_instance(name, value)
    }

    fn output_subject(&self, name: &Str, before: Option<&Output>, mut change: Change) -> Subject {
        let evaluated = self.evaluation.outputs.get(name);
        if is_secret_name(name) || evaluated.is_some_and(|output| output.holds_secret) {
            change.sensitive.push(Path::attr("value"));
        }

        let stored = before.map(|output| Arc::new(Stored::of_output(name, output)));
        let live = match &stored {
            Some(stored) => Live::Read(stored.attributes.clone()),
            None => Live::NotFetched(NotFetched::NotCreated),
        };

        let config = match self.output_instance(name) {
            Some(instance) => Configured::Present(Arc::new(instance)),
            None if change.action == Action::Delete => Configured::Absent,
            None => Configured::Undetermined(Undetermined::NoConfiguration),
        };

        Subject {
            address: Address::of_output(name.clone()),
            config,
            stored,
            is_imported_or_forgotten: false,
            reading: live.into(),
            plan: Planned {
                change: Some(Arc::new(change)),
                ..Planned::default()
            },
            kind: ResourceType::default(),
            context: Context::default(),
        }
    }

    fn outputs_of_plan(&self, plan: &Plan) -> Vec<Subject> {
        let outdated = self.edited_since_plan();
        let holds = |name: &Str| {
            let block = self
                .config
                .graph()
                .block_of(&Address::of_output(name.clone()));
            !block.is_some_and(|block| outdated.contains(&block))
        };

        let mut subjects = Vec::new();
        for (name, (before, change)) in &plan.outputs {
            let change = match before {
                _ if change.action == Action::NoOp => continue,
                Some(before) if !holds(name) => {
                    uncompared(before, Arc::new(Unknown::Other(OUTDATED.into())))
                }
                _ => change.clone(),
            };

            subjects.push(self.output_subject(name, before.as_ref(), change));
        }

        subjects
    }

    /// All that lies downstream of a fix that was made after the plan.
    fn edited_since_plan(&self) -> HashSet<NodeId> {
        let graph = self.config.graph();
        let edited = self
            .subjects
            .iter()
            .filter(|subject| subject.plan.planned_for.is_some());
        let blocks = edited.filter_map(|subject| graph.block_of(&subject.address));

        graph.downstream(blocks.collect()).into_iter().collect()
    }

    fn compared_outputs(&self) -> Vec<Subject> {
        let stored = &self.objects.inputs.state.outputs;
        let mut names: BTreeSet<&Str> = self.evaluation.outputs.keys().collect();

        let is_partly_loaded = self.evaluation.gaps.iter().any(|gap| gap.hides_root());
        if !self.config.is_missing() && !is_partly_loaded {
            names.extend(stored.keys());
        }

        let changed = |name: &Str| {
            let instance = self.output_instance(name);

            // A state does not keep a null output, and one that we do not know may be null.
            let value = self
                .evaluation
                .outputs
                .get(name)
                .map(|output| &output.value);
            let may_be_null = value.is_some_and(|value| match value {
                Value::Unknown(why) => why.is_blind_spot(),
                known => known.is_null(),
            });

            let null = Output::default();
            let before = stored.get(name).or(may_be_null.then_some(&null));
            let change = plan_output(instance.as_ref(), before)?;

            Some(self.output_subject(name, before, change))
        };

        names.into_iter().filter_map(changed).collect()
    }
}

/// `None` if it is known to stay as it is.
fn plan_output(instance: Option<&Instance>, before: Option<&Output>) -> Option<Change> {
    let change = |action, after| Change {
        uncompared: Some(Vec::new()),
        ..Change::new(action, ProviderSource::built_in(), after)
    };

    let Some(instance) = instance else {
        return Some(change(Action::Delete, Value::Null));
    };

    let value = instance.value.get("value")?;
    let Some(before) = before else {
        return Some(change(Action::Create, instance.value.clone()));
    };

    if let Some(why) = value.blind_spot() {
        return Some(uncompared(before, why.clone()));
    }

    let schema = Schema::from(Shape::from_type(&before.ty));
    let is_same = with_sorted_sets(value, &schema) == with_sorted_sets(&before.value, &schema);
    let is_remarked = instance.sensitive.is_empty() == before.sensitive && !value.is_null();

    let stored_type = Some(("value".into(), before.ty.clone())).filter(|(_, ty)| !ty.is_null());
    let is_retyped = !value.is_null()
        && instance
            .types
            .differ_at(&stored_type.into_iter().collect(), "value");

    (!is_same || is_remarked || is_retyped).then(|| Change {
        remarked: Vec::from_iter(is_remarked.then(|| "value".into())),
        reason: (is_same && is_retyped).then_some(ActionReason::Retyped),
        ..change(Action::Update, instance.value.clone())
    })
}

fn uncompared(before: &Output, why: Arc<Unknown>) -> Change {
    let kept = Value::object([("value", before.value.clone())]);

    Change {
        uncompared: Some(vec![(Path::attr("value"), why)]),
        ..Change::new(Action::NoOp, ProviderSource::built_in(), kept)
    }
}

fn with_sorted_sets(value: &Value, schema: &Schema) -> Value {
    let within = |value: &Value, schema: Option<&Schema>| match schema {
        Some(schema) => with_sorted_sets(value, schema),
        None => value.clone(),
    };

    match (value, &schema.shape) {
        (Value::Array(items), Shape::Set(element)) => Value::set(
            items
                .iter()
                .map(|item| within(item, Some(element)))
                .collect(),
        ),
        (Value::Array(items), Shape::Tuple(shapes)) if items.len() == shapes.len() => {
            let pairs = items.iter().zip(shapes);
            Value::array(pairs.map(|(item, shape)| within(item, Some(&shape.clone().into()))))
        }
        (Value::Array(items), _) => {
            Value::array(items.iter().map(|item| within(item, schema.element())))
        }
        (Value::Object(members), _) => {
            let members = members.iter();
            Value::object(
                members.map(|(name, member)| (name.clone(), within(member, schema.member(name)))),
            )
        }
        _ => value.clone(),
    }
}
