//! Configures a live value that the configuration lacks: an argument, a block, a key or an element.

use super::job::{Candidates, Job};
use super::titles::brief;
use super::{embedded, generated, spelling, wrap};
use crate::config::syntax::{Expr, ExprKind};
use crate::diagnose::Behaviour;
use crate::fix::{Doubt, Draft, Edit, Fix, Safety, hcl, render};
use crate::model::text::{clip, object_key};
use crate::model::{Step, Value};

pub fn drafts(job: &Job) -> Candidates {
    let Some(live) = job.public_live() else {
        return Vec::new();
    };

    let place = job.place();
    let Some((step, outer_steps)) = place.steps().split_last() else {
        return Vec::new();
    };

    let collection = match job.argument() {
        Some((expr, 1)) => Some(expr),
        _ => None,
    };
    let in_argument = collection.and_then(|expr| added_to(expr, step, live));

    let at_source = job
        .origin(&place.prefix(outer_steps.len()))
        .and_then(|origin| origin.maker().decoded().span.clone())
        .and_then(|span| {
            let sites = &job.shared.sites;
            sites.at(&span, |site| added_to(site.expr, step, live))
        })
        .or_else(|| Some(vec![embedded::added(job, live)?]));

    let around_argument = collection
        .filter(|_| in_argument.is_none())
        .map(|expr| vec![wrapped(job, expr, step, live)]);

    let mut drafts: Candidates = in_block(job, live).into_iter().collect();
    let shown = format!("{} = {}", job.difference().path, brief(live));
    for edits in [in_argument, at_source, around_argument]
        .into_iter()
        .flatten()
    {
        drafts.push(declaring(job, live, &shown, edits));
    }

    if let Some(edits) = generated::added(job, live) {
        let kind = place.prefix(outer_steps.len()).to_string();
        drafts.push(declaring(job, live, &kind, edits));
    }

    drafts
}

fn declaring(job: &Job, live: &Value, shown: &str, edits: Vec<Edit>) -> Draft {
    let fix = Fix::new(format!("Declare {}", clip(shown, 60)), Safety::Safe);

    Draft::new(fix, edits)
        .doubted(spelling::word_doubt(job, live))
        .doubted(may_differ_elsewhere(job, live).then_some(Doubt::OtherDeployments))
}

/// Whether another deployment of the same block may have been given another value by the service.
fn may_differ_elsewhere(job: &Job, live: &Value) -> bool {
    let is_only_value = match job.rule().map(|rule| &rule.behaviour) {
        Some(Behaviour::FilledIn { values, .. } | Behaviour::KeysAdded { values, .. }) => {
            matches!(&values[..], [only] if !only.contains('*'))
        }
        _ => false,
    };

    !live.is_blank() && !is_only_value && job.trials.readers().deployments.has_others()
}

fn in_block(job: &Job, live: &Value) -> Option<Draft> {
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

    let read_only = match job.rule().map(|rule| &rule.behaviour) {
        Some(Behaviour::FilledIn { read_only, .. }) => read_only.as_slice(),
        _ => &[],
    };

    let depth_of_block = path.steps().len() - rest.len();
    let schema = job.subject().schema_at(&path.prefix(depth_of_block + 1));
    let lines = render::setting(name, &value, schema, read_only);

    let shown: &str = match lines.as_slice() {
        [only] => only,
        _ => name,
    };
    let edits = hcl::append_to_block(block, &lines);

    Some(declaring(job, live, shown, edits))
}

/// Adds to the brackets of a list or map, which may be the last argument of `merge`.
fn added_to(expr: &Expr, step: &Step, live: &Value) -> Option<Vec<Edit>> {
    let is_json = expr.span.source.is_json();
    let text = if is_json {
        let json = serde_json::to_string(live).ok()?;
        if json.contains("${") || json.contains("%{") {
            return None;
        }
        json
    } else {
        live.to_string()
    };

    match (&expr.kind, step.name()) {
        (ExprKind::Tuple(items), None) => Some(hcl::append_to_list(&expr.span, items, &[text])),
        (ExprKind::Object(members), Some(key)) => {
            let written = members
                .iter()
                .rfind(|(name, _)| name.as_text() == Some(key));
            if let Some((_, value)) = written {
                let is_null = matches!(value.kind, ExprKind::Null);
                return is_null.then(|| vec![Edit::replace(&value.span, text)]);
            }

            let member = if is_json {
                format!("{}: {text}", serde_json::Value::from(&**key))
            } else {
                format!("{} = {text}", object_key(key))
            };
            Some(hcl::append_to_object(&expr.span, members, member))
        }
        (
            ExprKind::Call {
                name,
                args,
                expand_last,
            },
            Some(_),
        ) if &**name == "merge" && !expand_last => added_to(args.last()?, step, live),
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
