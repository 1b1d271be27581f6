//! `ignore_changes`: always at the narrowest legal path, and never safe.

use std::collections::BTreeSet;

use super::{Draft, Edit, Fix, Safety, hcl};
use crate::config::Resource;
use crate::config::syntax::ExprKind;
use crate::diagnose::{Finding, Remedy, Subject};
use crate::model::{Path, Schema, Step, text};

/// What is to be ignored in one resource block.
#[derive(Clone, Default)]
pub struct Ignoring {
    paths: BTreeSet<Path>,
    causes: BTreeSet<&'static str>,
    hides: BTreeSet<String>,
}

/// A set can be ignored only as a whole, and without a schema any array may be a set.
fn narrowest(subject: &Subject, finding: &Finding) -> Path {
    let path = &finding.difference.config_path;
    if let Some(known) = finding
        .rule
        .as_deref()
        .and_then(|rule| rule.ignore_path.clone())
    {
        return known;
    }

    let is_legal = |(depth, step): &(usize, &Step)| match step {
        Step::Index(_) => {
            depth + 1 < path.steps().len()
                && subject
                    .schema_at(&path.prefix(*depth))
                    .is_some_and(Schema::is_list)
        }
        _ => true,
    };

    path.prefix(path.steps().iter().enumerate().take_while(is_legal).count())
}

impl Ignoring {
    /// Whether ignoring is an answer to this finding at all. It is none where a setting would never arrive.
    pub fn suits(finding: &Finding) -> bool {
        finding.verdict.recurs()
            && !matches!(finding.remedy, Remedy::Relocate(_) | Remedy::Warning(_))
    }

    pub fn add(&mut self, subject: &Subject, finding: &Finding) {
        let path = narrowest(subject, finding);
        let hides = finding
            .rule
            .as_deref()
            .and_then(|rule| rule.ignoring_hides.clone());

        self.hides.insert(hides.unwrap_or_else(|| {
            format!("every change to {path} that is not applied yet or comes later")
        }));

        self.paths.extend(
            [path].into_iter().chain(
                finding
                    .folds
                    .clone()
                    .filter(|folded| folded.steps().len() == 1),
            ),
        );

        self.causes.extend(finding.cause.map(|cause| cause.id()));
    }

    pub fn draft(&self, resource: &Resource) -> Option<Draft> {
        let paths: Vec<String> = self
            .paths
            .iter()
            .filter(|path| !resource.ignored.covers(path))
            .map(Path::to_string)
            .collect();

        let edits = self.edits(resource, &paths).filter(|_| !paths.is_empty())?;
        let fix = Fix::new(
            format!("Ignore changes to {}", paths.join(" and ")),
            Safety::Unsafe,
        );

        Some(Draft::new(
            fix.note(format!("This hides {}.", text::join(&self.hides, ", and "))),
            edits,
        ))
    }

    fn edits(&self, resource: &Resource, paths: &[String]) -> Option<Vec<Edit>> {
        let existing = resource.ignore_changes();
        let lifecycle = resource.lifecycle();
        let block = lifecycle.unwrap_or(&resource.block);
        let is_json = existing
            .map_or(&block.span, |list| &list.span)
            .source
            .is_json();

        let item = |path: &String| {
            if is_json {
                serde_json::Value::from(path.as_str()).to_string()
            } else {
                path.clone()
            }
        };

        let items: Vec<String> = paths.iter().map(item).collect();
        let subject = if existing.is_some() {
            format!("{}: ends", text::join(paths, ", "))
        } else {
            "Ends".into()
        };

        let reason = format!(
            "# {subject} a perpetual diff: {}.",
            text::join(&self.causes, ", ")
        );

        if let Some(list) = existing {
            let ExprKind::Tuple(present) = &list.value.kind else {
                return None;
            };

            let comment = (!is_json)
                .then(|| hcl::comment_above(&list.span, &reason))
                .flatten();

            return Some(
                comment
                    .into_iter()
                    .chain(hcl::append_to_list(&list.value.span, present, &items))
                    .collect(),
            );
        }

        let list = format!("[{}]", items.join(", "));
        Some(match (is_json, lifecycle.is_some()) {
            (true, true) => {
                hcl::prepend_to_json(&block.span, &format!("\"ignore_changes\": {list}"))
            }
            (true, false) => hcl::prepend_to_json(
                &block.span,
                &format!("\"lifecycle\": {{\"ignore_changes\": {list}}}"),
            ),
            (false, true) => {
                hcl::append_to_block(block, &[reason, format!("ignore_changes = {list}")])
            }
            (false, false) => hcl::append_to_block(
                block,
                &[
                    "lifecycle {".into(),
                    format!("  {reason}"),
                    format!("  ignore_changes = {list}"),
                    "}".into(),
                ],
            ),
        })
    }
}
