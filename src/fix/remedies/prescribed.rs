//! The edit that a rule holds.

use super::job::Job;
use super::relocate;
use crate::diagnose::{Behaviour, Prescription, Rule};
use crate::fix::proof::Effect;
use crate::fix::{Draft, Fix, Safety, hcl, render};
use crate::model::{Path, Str, Value};

pub fn draft(job: &Job) -> Option<Draft> {
    let finding = job.finding;
    let undecided = finding.undecided.as_ref();
    let suspected = undecided.and_then(|undecided| undecided.suspected);
    let cause = finding.cause.or(suspected)?.id();
    if job.is_within_document() {
        return None;
    }

    let is_remedy =
        |rule: &Rule| matches!(&rule.behaviour, Behaviour::Remedies(own) if own == cause);
    let remedy = job.subject().rule_at(finding.path(), is_remedy);
    let rule = remedy.or(finding.rule.as_ref())?;
    let prescription: &Prescription = rule.edit.as_ref()?;

    let fix = Fix::new(&prescription.title, Safety::Unsafe).note(&prescription.note);
    if let Some(name) = &prescription.rename {
        let renaming = relocate::rename(job, name)?;
        return Some(Draft { fix, ..renaming });
    }

    if prescription.remove {
        let argument = job.own_argument()?;
        return Some(Draft::new(fix, vec![hcl::remove(&argument.span)]));
    }

    let missing: Vec<_> = prescription
        .set
        .iter()
        .filter(|(name, value)| job.instance.value.get(name) != Some(value))
        .collect();

    if missing.is_empty() {
        let fix = Fix::new("Apply once", Safety::Manual)
            .note("The edit that ends this is already made.")
            .running(format!("{} apply", job.tool));
        return Some(fix.into());
    }

    let effect = if is_remedy(rule) {
        Effect::Delayed
    } else {
        Effect::TakesApply
    };

    Some(setting(job, fix, &missing)?.with(effect))
}

/// `None` if one of the `arguments` is written as a block, or as more than a constant.
fn setting(job: &Job, fix: Fix, arguments: &[(&Str, &Value)]) -> Option<Draft> {
    let block = &job.instance.resource.block;
    let mut draft = Draft::from(fix);
    let mut new_lines = Vec::new();

    for &(name, value) in arguments {
        let mut nested = block.body.blocks.iter();
        if block.span.source.is_json() || nested.any(|nested| nested.effective_kind() == name) {
            return None;
        }

        match block.body.value(name) {
            Some(old) if old.is_constant() => {
                let lines = render::expression("", value, "");
                draft.edits.push(hcl::replace(&old.span, &lines));
            }
            Some(_) => return None,
            None => {
                let schema = job.subject().schema_at(&Path::attr(name.clone()));
                new_lines.extend(render::setting(name, value, schema, &[]));
            }
        }

        draft = draft.touching(name);
    }

    if !new_lines.is_empty() {
        draft.edits.extend(hcl::append_to_block(block, &new_lines));
    }

    Some(draft)
}
