//! States the removal of a switch or a block. Schemas do not tell what clears one, so the provider's plan has to show it.

use super::job::{Candidates, Job};
use crate::diagnose::governs_access;
use crate::fix::proof::Effect;
use crate::fix::{Basis, Draft, Fix, Safety, hcl, render};
use crate::model::{Schema, Step, Value};

/// The smallest first.
pub fn drafts(job: &Job) -> Candidates {
    if !job.trials.has_providers() {
        return Vec::new();
    }

    tried(job).unwrap_or_default()
}

fn tried(job: &Job) -> Option<Candidates> {
    let difference = job.difference();
    let (block, rest) = job.instance.resource.block_at(&difference.config_path);
    let Step::Attr(name) = rest.first()? else {
        return None;
    };

    let mut nested = block.body.blocks.iter();
    let is_written =
        block.body.attribute(name).is_some() || nested.any(|one| one.effective_kind() == name);
    if is_written || block.span.source.is_json() {
        return None;
    }

    let depth = difference.config_path.steps().len() - rest.len();
    let path = difference.path.prefix(depth + 1);
    let live = job.comparison.prior.as_ref()?.at(&path)?;
    let schema = job.subject().schema_at(&path)?;

    // An empty policy may deny every use, and `false` may switch a protection off.
    if governs_access(job.subject(), &path, &[live]) {
        return None;
    }

    let bare = schema.block.then(|| vec![format!("{name} {{}}")]);
    let mut ways: Vec<Vec<String>> = bare.into_iter().collect();
    ways.extend(emptied(name, live, schema));
    ways.dedup();

    let draft = |lines: &Vec<String>| {
        let title = match lines.as_slice() {
            [only] => format!("Write {only}"),
            _ => format!("Write {name} with empty values"),
        };
        let fix = Fix::new(title, Safety::Unsafe)
            .note("The provider then plans to remove what is live here.")
            .cautioned_by(job.rule());

        Draft::new(fix, hcl::append_to_block(block, lines))
            .with(Effect::TakesApply)
            .based_on(Basis::Provider)
    };

    Some(ways.iter().map(draft).collect())
}

/// The setting with each of its live collections empty, and each switch off. A zero or an empty text may be a value.
fn emptied(name: &str, live: &Value, schema: &Schema) -> Option<Vec<String>> {
    if live.is_blank() || schema.read_only {
        return None;
    }

    if !schema.block {
        let empty = match live {
            Value::Bool(_) => "false",
            Value::Array(_) => "[]",
            Value::Object(_) => "{}",
            _ => return None,
        };

        return Some(vec![format!("{name} = {empty}")]);
    }

    let element = live.items().first().unwrap_or(live);
    let members = schema.element().unwrap_or(schema);
    let lines: Vec<String> = element
        .entries()
        .filter_map(|(name, value)| emptied(name, value, members.member(name)?))
        .flatten()
        .collect();

    (!lines.is_empty()).then(|| render::nested(format!("{name} {{"), lines, "}".into()))
}
