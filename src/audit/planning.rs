//! Has the providers plan what they have read. One object's plan feeds the references of the next, so this repeats
//! until nothing changes; each round asks only about the objects whose configuration is new.

use std::collections::HashMap;
use std::sync::Arc;

use super::evidence::Evidence;
use super::subjects;
use crate::config::{Configuration, Evaluation, Evaluator, Instance, Trigger};
use crate::diagnose::{Subject, Verdict, diagnose};
use crate::live::{Live, Question};
use crate::model::{Address, Str, Value};
use crate::state::{Action, Change};

/// A change travels one reference further in each round.
const MAX_ROUNDS: usize = 64;
const MAX_PROBES: usize = 2000;

pub fn plan(
    evidence: &mut Evidence,
    config: &Configuration,
    evaluation: &mut Evaluation,
    subjects: &mut Vec<Subject>,
) {
    for subject in subjects.iter().filter(|subject| subject.live == Live::Gone) {
        let recreated = subject.instance().map(|instance| {
            Change::new(
                Action::Create,
                instance.provider.source.clone(),
                Value::Null,
            )
        });
        evidence
            .planned
            .extend(recreated.map(|change| (subject.address.clone(), Ok(Arc::new(change)))));
    }
    let mut asked: HashMap<Address, (Value, bool)> = HashMap::new();
    for round in 0..MAX_ROUNDS {
        let questions = subjects
            .iter()
            .filter_map(|subject| question(subject, subject.instance()?, subjects));
        let asking = |question: &Question| (question.instance.value.clone(), question.triggered);
        let questions: Vec<Question> = questions
            .filter(|question| asked.get(&question.instance.address) != Some(&asking(question)))
            .collect();
        if round > 0 && questions.is_empty() {
            return probe(evidence, subjects);
        }
        for (question, answer) in questions
            .iter()
            .zip(evidence.registry.plan_all(&questions, false))
        {
            let address = &question.instance.address;
            asked.insert(address.clone(), asking(question));
            evidence.planned.extend(
                answer.map(|answer| (address.clone(), answer.map(Arc::new).map_err(Into::into))),
            );
        }
        subjects
            .iter_mut()
            .for_each(|subject| evidence.attach_plan(subject));
        evidence.changing = subjects
            .iter()
            .filter(|subject| changes(subject))
            .map(|subject| subject.address.clone())
            .collect();

        *evaluation = Evaluator::new(config, evidence).run();
        *subjects = subjects::regather(evidence, config, evaluation, subjects.iter());
    }
}

/// `all` is in the order of its addresses.
fn question<'a>(
    subject: &'a Subject,
    instance: &'a Instance,
    all: &[Subject],
) -> Option<Question<'a>> {
    let fires = |trigger: Trigger| {
        let first = Address::new(subject.address.module.clone(), trigger.resource, None);
        let named = all[all.partition_point(|other| other.address < first)..]
            .iter()
            .take_while(|other| {
                other.address.module == first.module && other.address.resource == first.resource
            });
        named
            .filter(|other| trigger.key.is_none() || trigger.key == other.address.key)
            .any(|other| {
                let change = other
                    .change
                    .as_ref()
                    .filter(|c| matches!(c.action, Action::Update | Action::Replace));
                change
                    .zip(other.live_values())
                    .is_some_and(|(change, live)| {
                        let after = change.successor.as_ref().unwrap_or(&change.after);
                        trigger.path.root().is_none()
                            || after.at(&trigger.path) != live.at(&trigger.path)
                    })
            })
    };
    let triggered = instance
        .resource
        .triggers(instance.address.key.as_ref())
        .any(fires);
    Some(Question {
        instance,
        stored: subject.stored.as_deref()?,
        triggered,
        as_live: None,
    })
}

fn changes(subject: &Subject) -> bool {
    let is_predicted = || {
        diagnose(subject)
            .findings
            .iter()
            .any(|finding| finding.verdict != Verdict::Silent)
    };
    subject
        .change
        .as_ref()
        .map_or_else(is_predicted, |change| change.action != Action::NoOp)
}

/// The top-level attributes to which `after` gives another known value than the live one.
fn changed<'a>(after: &'a Value, live: &'a Value) -> impl Iterator<Item = &'a Str> {
    let is_new = |(name, value): &(&Str, &Value)| {
        !matches!(value, Value::Unknown(_)) && live.get(name) != Some(value)
    };
    after.entries().filter(is_new).map(|(name, _)| name)
}

/// Where several attributes change, asks which still do when a configured one has its live value.
fn probe(evidence: &Evidence, subjects: &mut [Subject]) {
    let (mut asked, mut questions) = (Vec::new(), Vec::new());
    for (index, subject) in subjects.iter().enumerate() {
        let (Some(change), Some(live), Some(instance), Some(stored)) = (
            &subject.change,
            subject.live_values(),
            subject.instance(),
            subject.stored.as_deref(),
        ) else {
            continue;
        };
        let is_configured = |name: &&Str| {
            instance
                .value
                .get(name)
                .is_some_and(|value| !value.is_null())
        };
        let (configured, others): (Vec<&Str>, Vec<&Str>) =
            changed(&change.after, live).partition(is_configured);
        for name in configured
            .into_iter()
            .filter(|_| !others.is_empty())
            .take(MAX_PROBES - questions.len())
        {
            asked.push((index, name.clone()));
            questions.push(Question {
                instance,
                stored,
                triggered: false,
                as_live: Some(name),
            });
        }
    }
    let answers = evidence.registry.plan_all(&questions, false);
    for ((index, name), answer) in asked.into_iter().zip(answers) {
        let subject = &mut subjects[index];
        if let (Some(Ok(change)), Some(live)) = (answer, subject.live_values()) {
            let remaining = changed(&change.after, live).cloned().collect();
            subject.probes.push((name, remaining));
        }
    }
}
