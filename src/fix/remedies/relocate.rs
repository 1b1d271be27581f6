//! Moves a setting to where the service wants it. An expression stays an expression.

use super::job::{Candidates, Job};
use crate::config::Instance;
use crate::config::syntax::{Block, Expr, ExprKind};
use crate::diagnose::{Finding, Relocation};
use crate::fix::proof::Effect;
use crate::fix::{Doubt, Draft, Edit, Fix, Safety, hcl};
use crate::model::text::{object_key, quote};
use crate::model::{Path, Step, Str, Value};

fn translated(value: &Expr, target: &Relocation) -> String {
    let operand = match &value.kind {
        ExprKind::String(literal) => return quote(target.translate(literal)),
        ExprKind::Conditional(_) | ExprKind::Binary(..) => format!("({})", value.span.text()),
        _ => value.span.text().to_owned(),
    };

    let choices = target
        .values
        .iter()
        .map(|(from, to)| format!("{operand} == {} ? {} : ", quote(from), quote(to)));

    choices.chain([quote(&target.otherwise)]).collect()
}

/// Why only a person can make the move.
fn obstacle(instance: &Instance, finding: &Finding, target: &Relocation) -> Option<String> {
    let map = &*target.map;
    let key = &*target.key;
    let configured = finding.difference.config.as_ref().and_then(Value::as_str);
    let wanted = configured.map(|value| target.translate(value));

    let destination = Path::attr(map).child(Step::Key(key.into()));
    if instance.resource.ignored.covers(&destination) {
        return Some(format!(
            "ignore_changes covers {map}.{key}, so Terraform would not send it. Narrow that first."
        ));
    }

    let present = instance.value.get(map)?.get(key)?;
    (present.as_str() != wanted).then(|| {
        format!("{map}.{key} is already set, and says otherwise. Decide which one is meant.")
    })
}

pub fn drafts(job: &Job, target: &Relocation) -> Candidates {
    let by_hand = advice(job.finding, target, Safety::Manual);
    if let Some(obstacle) = obstacle(job.instance, job.finding, target) {
        return vec![by_hand.note(obstacle).into()];
    }

    let edit = into_map(job.instance, job.finding, target);
    edit.into_iter().chain([by_hand.into()]).collect()
}

/// Gives the finding's expression to a sibling.
pub fn rename(job: &Job, name: &Str) -> Option<Draft> {
    let difference = job.difference();
    let (block, [Step::Attr(old)]) = job.instance.resource.block_at(&difference.config_path) else {
        return None;
    };

    let span = &block.body.attribute(old)?.span;
    if block.body.attribute(name).is_some() {
        return None;
    }

    let live_siblings = difference.siblings.live.as_ref();
    let live = live_siblings.and_then(|siblings| siblings.get(name));
    let (safety, effect) = if live == difference.planned.as_ref() {
        (Safety::Safe, Effect::Quiet)
    } else {
        (Safety::Unsafe, Effect::TakesApply)
    };

    // Another deployment may give a value that does belong under the old name.
    let readers = job.trials.readers();
    let varies = readers.supply(&block.body.value(old)?.span).varies;
    let doubt = (varies && readers.deployments.has_others()).then_some(Doubt::OtherValues);

    let at = span.text().find(&**old)?;
    let edit = Edit::replace(&span.slice(at..at + old.len()), &**name);
    let title = format!("Rename {old} to {name} in {}", span.location());
    let draft = Draft::new(Fix::new(title, safety), vec![edit]);

    Some(draft.touching(name).doubted(doubt).with(effect))
}

fn into_map(instance: &Instance, finding: &Finding, target: &Relocation) -> Option<Draft> {
    let block = &instance.resource.block;
    let name = finding.path().root()?;
    let attribute = block.body.attribute(name)?;
    let uses_document = target
        .document
        .as_ref()
        .is_some_and(|document| block.body.attribute(document).is_some());

    // Taking the attribute out of an override file would only uncover the base's.
    if uses_document
        || block.span.source.is_json()
        || attribute.span.source.path != block.span.source.path
    {
        return None;
    }

    let value = translated(&attribute.value, target);
    let mut edits = add_member(block, target, &value)?;
    edits.push(hcl::remove(&attribute.span));

    let draft = Draft::new(advice(finding, target, Safety::Unsafe), edits)
        .with(Effect::TakesApply)
        .touching(&target.map.as_str().into());

    Some(draft)
}

/// Gives the target's key `value`, unless the map has that key.
fn add_member(block: &Block, target: &Relocation, value: &str) -> Option<Vec<Edit>> {
    let member = format!("{} = {value}", object_key(&target.key));

    let Some(map) = block.body.value(&target.map) else {
        let lines = [
            format!("{} = {{", target.map),
            format!("  {member}"),
            "}".into(),
        ];
        return Some(hcl::append_to_block(block, &lines));
    };
    if map.span.source.is_json() {
        return None;
    }

    let ExprKind::Object(members) = &map.kind else {
        let merged = format!("merge({{ {member} }}, {})", map.span.text());
        return Some(vec![Edit::replace(&map.span, merged)]);
    };

    let is_target = |key: &Expr| matches!(&key.kind, ExprKind::String(key) if **key == *target.key);
    if members.iter().any(|(key, _)| is_target(key)) {
        return Some(Vec::new());
    }

    Some(hcl::append_to_object(&map.span, members, member))
}

/// The same move in words.
fn advice(finding: &Finding, target: &Relocation, safety: Safety) -> Fix {
    let title = format!("Move {} to {}.{}", finding.path(), target.map, target.key);
    let pairs: String = target
        .values
        .iter()
        .map(|(from, to)| format!("{from} is {to}, "))
        .collect();
    let otherwise = &target.otherwise;

    Fix::new(title, safety)
        .note(format!("There, {pairs}and anything else is {otherwise}."))
        .note("This changes the live setting.")
        .cautioned_by(finding.rule.as_deref())
}
