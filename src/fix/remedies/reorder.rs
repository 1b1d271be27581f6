//! Writes a list in the service's order.

use super::job::{Candidates, Job};
use super::titles::located_draft;
use super::wrap;
use crate::config::syntax::{ExprKind, Span};
use crate::diagnose::{Difference, Row};
use crate::fix::{Draft, Edit, Fix, Safety, hcl};
use crate::model::{Step, Value};

pub fn drafts(job: &Job) -> Candidates {
    let order = live_order(job.difference());
    let drafts = [
        of_items(job, &order),
        of_blocks(job, &order),
        with_sort(job),
    ];

    drafts.into_iter().flatten().collect()
}

/// For each live element, its position in the configuration.
fn live_order(difference: &Difference) -> Vec<usize> {
    let live = difference.live.as_ref();
    let planned = difference.planned.as_ref();
    let rows = Row::root([live, None, None, planned], None).children();

    let position = |row: &Row| match row.config_path.steps() {
        [Step::Index(index)] => *index,
        _ => usize::MAX,
    };

    rows.iter().map(position).collect()
}

/// Moves the items of the list that the value came from.
fn of_items(job: &Job, order: &[usize]) -> Option<Draft> {
    let list = job.source(&job.place())?;

    // A comment would be left beside another item.
    if hcl::has_comment(&list) {
        return None;
    }

    let items: Vec<Span> = job.shared.sites.at(&list, |site| match &site.expr.kind {
        ExprKind::Tuple(items) => Some(items.iter().map(|item| item.span.clone()).collect()),
        _ => None,
    })?;

    // Whoever takes one item by its position is affected as well.
    Some(permuted(&items, order)?.changing(&list))
}

fn of_blocks(job: &Job, order: &[usize]) -> Option<Draft> {
    let path = &job.difference().config_path;
    let (block, [step]) = job.instance.resource.block_at(path) else {
        return None;
    };

    let nested = block.body.blocks_of(step.name()?);
    let spans: Vec<Span> = nested.map(|nested| nested.span.clone()).collect();
    permuted(&spans, order)
}

fn with_sort(job: &Job) -> Option<Draft> {
    let (expr, depth) = job.argument()?;
    if depth != 0 || !job.difference().live.as_ref().is_none_or(is_sorted_text) {
        return None;
    }

    let sorted = format!("sort({})", expr.span.text());
    let edit = Edit::replace(&expr.span, wrap::null_safe(job, &expr.span, sorted));
    Some(located_draft("Wrap the list in sort()", edit))
}

fn is_sorted_text(list: &Value) -> bool {
    let items = list.items();
    items.is_sorted() && items.iter().all(|item| item.as_str().is_some())
}

fn permuted(spans: &[Span], order: &[usize]) -> Option<Draft> {
    if spans.len() != order.len() {
        return None;
    }

    let mut edits = Vec::new();
    for (span, from) in spans.iter().zip(order) {
        edits.push(Edit::replace(span, spans.get(*from)?.text()));
    }

    let title = format!("Write the service's order in {}", spans.first()?.location());
    Some(Draft::new(Fix::new(title, Safety::Safe), edits))
}
