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

fn is_own_change(finding: &Finding) -> bool {
    finding.verdict.is_real_change() && !is_awaiting(finding)
}

fn is_changing(case: &Case) -> bool {
    case.findings
        .iter()
        .any(|finding| finding.verdict != Verdict::Silent)
}

fn only_recurs(case: &Case) -> bool {
    recurs(case)
        && !case
            .findings
            .iter()
            .any(|finding| finding.verdict.is_real_change())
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

    let unknowns = data.value.unknowns();
    let is_awaited = |case: &Case| {
        let address = &case.subject.address;
        let is_awaiting_it = |why: &Unknown| matches!(why, Unknown::Awaits(own) if own == address);

        unknowns.iter().any(|why| is_awaiting_it(why))
            || data
                .waits_for
                .iter()
                .any(|dependency| dependency.covers(address))
    };

    let always_changing = cases.iter().find(|case| is_awaited(case) && recurs(case));
    if always_changing.is_none() {
        // Terraform also waits for what a dependency depends on, so any real change could be the reason.
        let may_be_reason =
            |case: &&Case| case.findings.iter().any(is_own_change) || is_awaited(case);
        let has_other_reason = cases.iter().any(may_be_reason) || !unknowns.is_empty();

        if data.waits_for.is_empty() || has_other_reason {
            return None;
        }
    }

    Some(DeferredRead {
        data: data.address.clone(),
        always_changing: always_changing.map(|case| case.subject.address.clone()),
        depends_on,
    })
}

fn awaited_data_sources(case: &Case) -> Vec<Address> {
    case.findings
        .iter()
        .filter(|finding| is_awaiting(finding))
        .filter_map(|finding| finding.difference.awaited())
        .flatten()
        .filter(|address| address.resource.mode == Mode::Data)
        .cloned()
        .collect()
}

/// Returns whether any case has learnt of one.
fn explain_deferred_reads(cases: &mut [Case], data: &[Instance]) -> bool {
    let changing: Vec<&Case> = cases.iter().filter(|case| is_changing(case)).collect();

    let mut reasons: HashMap<Address, Option<DeferredRead>> = changing
        .iter()
        .flat_map(|case| awaited_data_sources(case))
        .map(|address| (address, None))
        .collect();

    for instance in data {
        if let Some(reason) = reasons.get_mut(&instance.address) {
            *reason = deferred_read(instance, &changing);
        }
    }

    let mut has_learnt = false;
    for case in cases {
        let known = &case.subject.context.deferred_reads;
        let learnt: Vec<_> = awaited_data_sources(case)
            .into_iter()
            .filter(|address| known.iter().all(|read| read.data != *address))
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
    let mut folding = Folding::default();
    let mut waiting = Vec::new();

    for (index, case) in cases.iter().enumerate() {
        if only_recurs(case) {
            folding.roots.insert(index, index);
        }
        if case.findings.iter().any(is_awaiting) {
            waiting.push(index);
        }
    }

    loop {
        let count = waiting.len();
        waiting.retain(|&index| !folding.try_fold(cases, index));
        if waiting.len() == count {
            break;
        }
    }

    for (root, knock_ons) in folding.knock_ons {
        let line = evidence_line(knock_ons);
        for finding in &mut cases[root].findings {
            if finding.verdict.recurs() {
                finding.evidence.push(line.as_str().into());
            }
        }
    }
}

/// Objects go by their positions among the cases.
#[derive(Default)]
struct Folding {
    /// For an object that changes only by noise: the case whose finding is at the root of that.
    roots: HashMap<usize, usize>,
    /// By root.
    knock_ons: HashMap<usize, Vec<KnockOn>>,
}

impl Folding {
    /// Takes an object's real changes away, if every one of them follows from noise. Returns whether it did.
    fn try_fold(&mut self, cases: &mut [Case], index: usize) -> bool {
        let case = &cases[index];

        let mut rooted = Vec::new();
        for finding in &case.findings {
            if finding.verdict.is_real_change() {
                let Some(root) = self.root_of(cases, finding) else {
                    return false;
                };
                rooted.push((root, finding));
            }
        }

        if let Some(&(root, _)) = rooted.first() {
            self.roots.insert(index, root);
        }
        for (root, finding) in rooted {
            self.knock_ons.entry(root).or_default().push(KnockOn {
                address: case.subject.address.clone(),
                attribute: finding.path().prefix(1),
                replaces: finding.replaces,
            });
        }

        let findings = &mut cases[index].findings;
        findings.retain(|finding| !finding.verdict.is_real_change());
        true
    }

    /// That of the last object that `finding` awaits, if all of them have one.
    fn root_of(&self, cases: &[Case], finding: &Finding) -> Option<usize> {
        if !is_awaiting(finding) {
            return None;
        }

        let mut root = None;
        for address in finding.difference.awaited()? {
            let position = Case::position(cases, address)?;
            root = Some(*self.roots.get(&position)?);
        }

        root
    }
}

fn evidence_line(mut knock_ons: Vec<KnockOn>) -> String {
    // What is replaced must not be among the unnamed.
    knock_ons.sort_by_key(|knock_on| !knock_on.replaces);

    let named = text::join(knock_ons.iter().take(NAMED), "; ");
    match knock_ons.len().saturating_sub(NAMED) {
        0 => format!("In every plan this also changes {named}."),
        more => format!("In every plan this also changes {named}; and {more} more."),
    }
}
