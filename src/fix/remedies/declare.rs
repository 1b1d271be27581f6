//! Configures a live value that the configuration lacks: an argument, a block, a key or an element.

use super::{Candidates, Job, spelling, wrap};
use crate::config::syntax::{Expr, ExprKind};
use crate::diagnose::Behaviour;
use crate::fix::{Doubt, Draft, Edit, Fix, Safety, hcl, render};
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
        .doubted(spelling::word_doubt(job, live))
        .doubted(may_differ_elsewhere(job, live).then_some(Doubt::OtherDeployments))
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

    let in_own = own.and_then(|expr| added_to(expr, step, live));
    let at_source = job.source(&outer).and_then(|span| {
        job.shared
            .sites
            .at(&span, |site| added_to(site.expr, step, live))
    });

    let around = own
        .filter(|_| in_own.is_none())
        .map(|expr| vec![wrapped(job, expr, step, live)]);

    let added = [in_own, at_source, around];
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

/// Whether another deployment of the same block may have been given another value by the service.
fn may_differ_elsewhere(job: &Job, live: &Value) -> bool {
    let is_only_value = match job.finding.rule.as_deref().map(|rule| &rule.behaviour) {
        Some(Behaviour::FilledIn { values, .. } | Behaviour::KeysAdded { values, .. }) => {
            matches!(&values[..], [only] if !only.contains('*'))
        }
        _ => false,
    };

    !live.is_blank() && !is_only_value && job.trials.readers().deployments.has_others()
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

    let read_only = match job.finding.rule.as_deref().map(|rule| &rule.behaviour) {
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

    if let (ExprKind::Object(members), Some(key)) = (&expr.kind, step.name())
        && let Some((_, value)) = members
            .iter()
            .rfind(|(name, _)| name.as_text() == Some(key))
    {
        return matches!(value.kind, ExprKind::Null)
            .then(|| vec![Edit::replace(&value.span, text)]);
    }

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

fn wrapped(job: &Job, expr: &Expr, step: &Step, live: &Value) -> Edit {
    let text = expr.span.text();
    let member = step
        .name()
        .map(|key| format!("{{ {} = {live} }}", object_key(key)));

    let wrapped = match member {
        // A null that is written out has to be overridden. Otherwise a value that is supplied elsewhere is to win.
        Some(member) if job.difference().config.is_some() => format!("merge({text}, {member})"),
        Some(member) => format!("merge({member}, {text})"),
        None => wrap::null_safe(job, &expr.span, format!("concat(tolist({text}), [{live}])")),
    };

    Edit::replace(&expr.span, wrapped)
}
