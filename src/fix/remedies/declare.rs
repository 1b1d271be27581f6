//! Configures a live value that the configuration lacks: an argument, a block, a key or an element.

use super::{Candidates, Job, spelling};
use crate::config::syntax::{Expr, ExprKind};
use crate::diagnose::Behaviour;
use crate::fix::{Draft, Edit, Fix, Safety, hcl, render, sites};
use crate::model::text::{clip, object_key};
use crate::model::{Step, Value};

pub fn drafts(job: &Job) -> Candidates {
    let Some(live) = job.public_live() else {
        return Vec::new();
    };
    let draft = |shown: &str, edits| {
        Draft::new(
            Fix::new(format!("Declare {}", clip(shown, 60)), Safety::Safe),
            edits,
        )
    };
    let shown = format!("{} = {}", job.difference().path, spelling::brief(live));
    let place = job.place();
    let (outer, Some(step)) = (
        place.prefix(place.steps().len().saturating_sub(1)),
        place.steps().last(),
    ) else {
        return Vec::new();
    };
    let own = job
        .argument()
        .filter(|(_, depth)| *depth == 1)
        .map(|(expr, _)| expr);
    let added = [
        own.and_then(|expr| added_to(expr, step, live)),
        job.source(&outer)
            .and_then(|span| sites::at(&span, |site| added_to(site.expr, step, live))),
        own.map(|expr| vec![wrapped(expr, step, live)]),
    ];
    let in_block = in_block(job, live).map(|(shown, edits)| draft(&shown, edits));
    in_block
        .into_iter()
        .chain(
            added
                .into_iter()
                .flatten()
                .map(|edits| draft(&shown, edits)),
        )
        .collect()
}

fn in_block(job: &Job, live: &Value) -> Option<(String, Vec<Edit>)> {
    let path = &job.difference().config_path;
    let (block, rest) = job.instance.resource.block_at(path);
    let (name, value) = match rest {
        [step] => (step.name()?, live.clone()),
        [step, Step::Index(_)] => (step.name()?, Value::array([live.clone()])),
        [step, Step::Key(key)] => (step.name()?, Value::object([(key.clone(), live.clone())])),
        _ => return None,
    };
    if block.span.source.is_json()
        || block.body.attribute(name).is_some()
        || job.is_within_document()
    {
        return None;
    }
    let read_only = match job.finding.rule.map(|rule| &rule.behaviour) {
        Some(Behaviour::FilledIn { read_only, .. }) => read_only.as_slice(),
        _ => &[],
    };
    let schema = job
        .subject()
        .schema_at(&path.prefix(path.steps().len() + 1 - rest.len()));
    let lines = render::setting(name, &value, schema, read_only);
    Some((
        if let [only] = lines.as_slice() {
            only.clone()
        } else {
            name.to_string()
        },
        hcl::append_to_block(block, &lines),
    ))
}

/// Adds to the brackets of a list or map, which may be the last argument of `merge`.
fn added_to(expr: &Expr, step: &Step, live: &Value) -> Option<Vec<Edit>> {
    let json = || {
        serde_json::to_string(live)
            .ok()
            .filter(|json| !json.contains("${") && !json.contains("%{"))
    };
    let text = if expr.span.source.is_json() {
        json()?
    } else {
        live.to_string()
    };
    match (&expr.kind, step.name()) {
        (ExprKind::Tuple(items), None) => Some(hcl::append_to_list(&expr.span, items, &[text])),
        (ExprKind::Object(members), Some(key)) if expr.span.source.is_json() => {
            Some(hcl::append_to_object(
                &expr.span,
                members,
                format!("{}: {text}", serde_json::Value::from(&**key)),
            ))
        }
        (ExprKind::Object(members), Some(key)) => Some(hcl::append_to_object(
            &expr.span,
            members,
            format!("{} = {text}", object_key(key)),
        )),
        (
            ExprKind::Call {
                name,
                args,
                expand_last: false,
            },
            Some(_),
        ) if &**name == "merge" => added_to(args.last()?, step, live),
        _ => None,
    }
}

fn wrapped(expr: &Expr, step: &Step, live: &Value) -> Edit {
    let text = expr.span.text();
    Edit::replace(
        &expr.span,
        match step.name() {
            Some(key) => format!("merge({text}, {{ {} = {live} }})", object_key(key)),
            None => format!("concat(tolist({text}), [{live}])"),
        },
    )
}
