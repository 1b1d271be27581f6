//! The edit that a rule holds.

use super::{Job, relocate};
use crate::diagnose::{Behaviour, Prescription, Rule};
use crate::fix::proof::Effect;
use crate::fix::{Draft, Fix, Safety, hcl, render};
use crate::model::Path;

pub fn draft(job: &Job) -> Option<Draft> {
    let suspected = job
        .finding
        .undecided
        .as_ref()
        .and_then(|undecided| undecided.suspected);

    let cause = job
        .finding
        .cause
        .or(suspected)
        .filter(|_| !job.is_within_document())?
        .id();

    let is_remedy =
        |rule: &Rule| matches!(&rule.behaviour, Behaviour::Remedies(own) if own == cause);
    let rule = job
        .subject()
        .rule_at(job.finding.path(), is_remedy)
        .or(job.finding.rule.as_ref())?;

    let Prescription {
        title,
        note,
        set,
        rename,
    } = rule.edit.as_ref()?;

    let fix = Fix::new(title, Safety::Unsafe).note(note);
    if let Some(name) = rename {
        return Some(Draft {
            fix,
            ..relocate::rename(job, name)?
        });
    }

    let block = &job.instance.resource.block;
    let missing: Vec<_> = set
        .iter()
        .filter(|(name, value)| job.instance.value.get(name) != Some(value))
        .collect();

    if missing.is_empty() {
        let fix =
            Fix::new("Apply once", Safety::Manual).note("The edit that ends this is already made.");
        return Some(
            Fix {
                command: Some(format!("{} apply", job.tool)),
                ..fix
            }
            .into(),
        );
    }

    let effect = if is_remedy(rule) {
        Effect::Delayed
    } else {
        Effect::TakesApply
    };

    let mut draft = Draft::from(fix).with(effect);
    let mut lines = Vec::new();
    for (name, value) in missing {
        match block.body.value(name) {
            _ if block.span.source.is_json()
                || block
                    .body
                    .blocks
                    .iter()
                    .any(|nested| nested.effective_kind() == name) =>
            {
                return None;
            }
            Some(old) => draft.edits.push(
                old.is_constant()
                    .then(|| hcl::replace(&old.span, &render::expression("", value, "")))?,
            ),
            None => lines.extend(render::setting(
                name,
                value,
                job.subject().schema_at(&Path::attr(name.clone())),
                &[],
            )),
        }

        draft = draft.touching(name);
    }

    if !lines.is_empty() {
        draft.edits.extend(hcl::append_to_block(block, &lines));
    }

    Some(draft)
}
