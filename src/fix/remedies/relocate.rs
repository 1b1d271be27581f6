//! Moves a setting to where the service wants it. An expression stays an expression.

use super::{Candidates, Job};
use crate::config::Instance;
use crate::config::syntax::{Expr, ExprKind};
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
    let wanted = finding
        .difference
        .config
        .as_ref()
        .and_then(Value::as_str)
        .map(|value| target.translate(value));

    if instance
        .resource
        .ignored
        .covers(&Path::attr(map).child(Step::Key(key.into())))
    {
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
    match obstacle(job.instance, job.finding, target) {
        Some(obstacle) => vec![by_hand.note(obstacle).into()],
        None => into_map(job.instance, job.finding, target)
            .into_iter()
            .chain([by_hand.into()])
            .collect(),
    }
}

/// Gives the finding's expression to a sibling.
pub fn rename(job: &Job, name: &Str) -> Option<Draft> {
    let difference = job.difference();
    let (block, [Step::Attr(old)]) = job.instance.resource.block_at(&difference.config_path) else {
        return None;
    };

    let span = &block
        .body
        .attribute(old)
        .filter(|_| block.body.attribute(name).is_none())?
        .span;

    let is_there = difference
        .siblings
        .live
        .as_ref()
        .and_then(|live| live.get(name))
        == difference.planned.as_ref();

    let fix = Fix::new(
        format!("Rename {old} to {name} in {}", span.location()),
        if is_there {
            Safety::Safe
        } else {
            Safety::Unsafe
        },
    );

    // Another deployment may give a value that does belong under the old name.
    let readers = job.trials.readers();
    let varies = readers.supply(&block.body.value(old)?.span).varies;
    let doubt = (varies && readers.deployments.has_others()).then_some(Doubt::OtherValues);

    let at = span.text().find(&**old)?;
    let draft = Draft::new(
        fix,
        vec![Edit::replace(&span.slice(at..at + old.len()), &**name)],
    )
    .touching(name)
    .doubted(doubt);

    Some(draft.with(if is_there {
        Effect::Quiet
    } else {
        Effect::TakesApply
    }))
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
    let member = format!("{} = {value}", object_key(&target.key));
    let mut edits = match block.body.value(&target.map) {
        None => hcl::append_to_block(
            block,
            &[
                format!("{} = {{", target.map),
                format!("  {member}"),
                "}".into(),
            ],
        ),
        Some(map) if map.span.source.is_json() => return None,
        Some(Expr {
            kind: ExprKind::Object(members),
            span,
        }) => {
            match members.iter().rfind(
                |(key, _)| matches!(&key.kind, ExprKind::String(key) if **key == *target.key),
            ) {
                Some(_) => Vec::new(),
                None => hcl::append_to_object(span, members, member),
            }
        }
        Some(map) => vec![Edit::replace(
            &map.span,
            format!("merge({{ {member} }}, {})", map.span.text()),
        )],
    };

    edits.push(hcl::remove(&attribute.span));
    Some(
        Draft::new(advice(finding, target, Safety::Unsafe), edits)
            .with(Effect::TakesApply)
            .touching(&target.map.as_str().into()),
    )
}

/// The same move in words.
fn advice(finding: &Finding, target: &Relocation, safety: Safety) -> Fix {
    let pairs = target
        .values
        .iter()
        .map(|(from, to)| format!("{from} is {to}, "));

    let fix = Fix::new(
        format!("Move {} to {}.{}", finding.path(), target.map, target.key),
        safety,
    )
    .note(format!(
        "There, {}and anything else is {}.",
        pairs.collect::<String>(),
        target.otherwise
    ))
    .note("This changes the live setting.");

    finding
        .rule
        .as_deref()
        .and_then(|rule| rule.caution.as_ref())
        .into_iter()
        .fold(fix, Fix::note)
}
