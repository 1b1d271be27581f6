//! Writes a list in the service's order.

use super::{Candidates, Job, wrap};
use crate::config::syntax::{ExprKind, Span};
use crate::diagnose::Row;
use crate::fix::{Draft, Edit, Fix, Safety, hcl};
use crate::model::Step;

pub fn drafts(job: &Job) -> Candidates {
    let difference = job.difference();
    let rows = Row::root(
        [
            difference.live.as_ref(),
            None,
            None,
            difference.planned.as_ref(),
        ],
        None,
    )
    .children();

    let position = |row: &Row| {
        if let [Step::Index(index)] = row.config_path.steps() {
            *index
        } else {
            usize::MAX
        }
    };

    let order: Vec<usize> = rows.iter().map(position).collect();
    let permuted = |spans: Vec<Span>| {
        let moved = spans
            .iter()
            .zip(&order)
            .map(|(span, from)| Some(Edit::replace(span, spans.get(*from)?.text())));

        let fix = Fix::new(
            format!("Write the service's order in {}", spans.first()?.location()),
            Safety::Safe,
        );

        Some(Draft::new(fix, moved.collect::<Option<_>>()?)).filter(|_| spans.len() == order.len())
    };

    // A comment would be left beside another item.
    let list = job.source(&job.place());
    let items = list
        .clone()
        .filter(|span| !hcl::has_comment(span))
        .and_then(|span| {
            job.shared.sites.at(&span, |site| match &site.expr.kind {
                ExprKind::Tuple(items) => {
                    Some(items.iter().map(|item| item.span.clone()).collect())
                }
                _ => None,
            })
        });

    let (block, rest) = job.instance.resource.block_at(&difference.config_path);
    let blocks = rest
        .first()
        .and_then(Step::name)
        .filter(|_| rest.len() == 1);

    let blocks = blocks.map(|kind| {
        block
            .body
            .blocks_of(kind)
            .map(|block| block.span.clone())
            .collect()
    });

    let is_sorted = difference.live.iter().all(|live| {
        live.items().is_sorted() && live.items().iter().all(|item| item.as_str().is_some())
    });

    let sorted = job
        .argument()
        .filter(|(_, depth)| *depth == 0 && is_sorted)
        .map(|(expr, _)| {
            let fix = Fix::new(
                format!("Wrap the list in sort() in {}", expr.span.location()),
                Safety::Safe,
            );

            Draft::new(
                fix,
                vec![Edit::replace(
                    &expr.span,
                    wrap::null_safe(job, &expr.span, format!("sort({})", expr.span.text())),
                )],
            )
        });

    // Whoever takes one item by its position is affected as well.
    let in_list = items.and_then(permuted).zip(list).map(|(mut draft, list)| {
        draft.edits = draft
            .edits
            .into_iter()
            .map(|edit| edit.changing(&list))
            .collect();

        draft
    });

    in_list
        .into_iter()
        .chain(blocks.and_then(permuted))
        .chain(sorted)
        .collect()
}
