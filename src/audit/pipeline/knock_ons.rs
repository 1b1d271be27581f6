//! What one object's findings mean for those that refer to it. Nothing here does I/O.

use std::collections::HashMap;
use std::fmt;

use crate::config::Instance;
use crate::diagnose::{Case, DeferredRead, Finding, Verdict};
use crate::model::{Address, Mode, Path, Unknown, text};

/// How many objects one line of evidence names.
const NAMED: usize = 5;
/// A data source is followed through this many others.
const MAX_ROUNDS: usize = 8;

/// A change that only follows from another object's.
struct KnockOn {
    address: Address,
    attribute: Path,
    replaces: bool,
}

impl fmt::Display for KnockOn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let effect = if self.replaces {
            ", which replaces it"
        } else {
            ""
        };

        write!(f, "{} of {}{effect}", self.attribute, self.address)
    }
}

fn is_awaiting(finding: &Finding) -> bool {
    finding.verdict == Verdict::Pending && finding.difference.awaited().is_some()
}

fn recurs(case: &Case) -> bool {
    case.findings.iter().any(|finding| finding.verdict.recurs())
}

/// `cases` are in the order of their addresses. `data` are the data sources, if every resource is among the cases.
pub fn relate(cases: &mut [Case], data: &[Instance]) {
    for _ in 0..MAX_ROUNDS {
        if !explain_deferred_reads(cases, data) {
            break;
        }
    }

    fold_knock_ons(cases);
}

/// Why no plan will ever read `data`, if that is so.
fn deferred_read(data: &Instance, cases: &[&Case]) -> Option<DeferredRead> {
    let mut depends_on: Vec<_> = data
        .waits_for
        .iter()
        .map(|dependency| dependency.argument.clone())
        .collect();

    depends_on.dedup_by_key(|span| span.location());
    let deferred = |always_changing| DeferredRead {
        data: data.address.clone(),
        always_changing,
        depends_on,
    };

    let unknowns = data.value.unknowns();
    let feeds = |address: &Address| {
        unknowns
            .iter()
            .any(|why| matches!(&***why, Unknown::Awaits(own) if own == address))
    };

    let is_awaited = |case: &&&Case| {
        feeds(&case.subject.address)
            || data
                .waits_for
                .iter()
                .any(|dependency| dependency.covers(&case.subject.address))
    };

    if let Some(case) = cases.iter().filter(is_awaited).find(|case| recurs(case)) {
        return Some(deferred(Some(case.subject.address.clone())));
    }

    // Terraform also waits for what a dependency depends on, so any real change could be the reason.
    let is_real = |finding: &Finding| finding.verdict.is_real_change() && !is_awaiting(finding);
    let has_other_reason = cases
        .iter()
        .any(|case| case.findings.iter().any(is_real) || is_awaited(&case))
        || !unknowns.is_empty();

    (!data.waits_for.is_empty() && !has_other_reason).then(|| deferred(None))
}

fn explain_deferred_reads(cases: &mut [Case], data: &[Instance]) -> bool {
    let changing: Vec<&Case> = cases
        .iter()
        .filter(|case| case.findings.iter().any(|f| f.verdict != Verdict::Silent))
        .collect();

    let awaited = |case: &Case| -> Vec<Address> {
        let all = case
            .findings
            .iter()
            .filter(|finding| is_awaiting(finding))
            .filter_map(|f| f.difference.awaited())
            .flatten();

        all.filter(|address| address.resource.mode == Mode::Data)
            .cloned()
            .collect()
    };

    let mut reasons: HashMap<Address, Option<DeferredRead>> = changing
        .iter()
        .flat_map(|case| awaited(case))
        .map(|a| (a, None))
        .collect();

    for instance in data {
        reasons
            .entry(instance.address.clone())
            .and_modify(|reason| *reason = deferred_read(instance, &changing));
    }

    let mut has_learnt = false;
    for case in cases {
        let is_new = |address: &Address| {
            case.subject
                .context
                .deferred_reads
                .iter()
                .all(|known| known.data != *address)
        };

        let learnt: Vec<_> = awaited(case)
            .into_iter()
            .filter(is_new)
            .filter_map(|address| reasons[&address].clone())
            .collect();

        if !learnt.is_empty() {
            case.subject.context.deferred_reads.extend(learnt);
            case.diagnose();
            has_learnt = true;
        }
    }

    has_learnt
}

/// A value that is unknown only because another object changes in every plan is no finding of its own.
fn fold_knock_ons(cases: &mut [Case]) {
    let position = |cases: &[Case], address: &Address| {
        cases
            .binary_search_by(|case| case.subject.address.cmp(address))
            .ok()
    };

    // For an object that changes only by noise: the case whose finding is at the root of that.
    let only_recurs = |case: &Case| {
        recurs(case)
            && case
                .findings
                .iter()
                .all(|finding| !finding.verdict.is_real_change())
    };

    let mut roots: HashMap<usize, usize> = (0..cases.len())
        .filter(|index| only_recurs(&cases[*index]))
        .map(|i| (i, i))
        .collect();

    let mut folded: HashMap<usize, Vec<KnockOn>> = HashMap::new();
    let mut waiting: Vec<usize> = (0..cases.len())
        .filter(|index| cases[*index].findings.iter().any(is_awaiting))
        .collect();

    loop {
        let count = waiting.len();
        waiting.retain(|index| {
            let root_of = |finding: &Finding| {
                let awaited = finding
                    .difference
                    .awaited()
                    .filter(|_| is_awaiting(finding))?;

                awaited
                    .iter()
                    .map(|address| roots.get(&position(cases, address)?).copied())
                    .collect::<Option<Vec<_>>>()?
                    .pop()
            };

            let real = cases[*index]
                .findings
                .iter()
                .filter(|finding| finding.verdict.is_real_change());

            let Some(all) = real
                .map(|finding| Some((root_of(finding)?, finding)))
                .collect::<Option<Vec<_>>>()
            else {
                return true;
            };

            for (root, finding) in &all {
                folded.entry(*root).or_default().push(KnockOn {
                    address: cases[*index].subject.address.clone(),
                    attribute: finding.path().prefix(1),
                    replaces: finding.replaces,
                });
            }

            roots.extend(all.first().map(|(root, _)| (*index, *root)));
            cases[*index]
                .findings
                .retain(|finding| !finding.verdict.is_real_change());

            false
        });

        if waiting.len() == count {
            break;
        }
    }

    for (root, mut places) in folded {
        // What is replaced must not be among the unnamed.
        places.sort_by_key(|place| !place.replaces);
        let more = if places.len() > NAMED {
            format!("; and {} more", places.len() - NAMED)
        } else {
            String::new()
        };

        let line = format!(
            "In every plan this also changes {}{more}.",
            text::join(places.iter().take(NAMED), "; ")
        );

        cases[root]
            .findings
            .iter_mut()
            .filter(|finding| finding.verdict.recurs())
            .for_each(|finding| finding.evidence.push(line.as_str().into()));
    }
}
