//! Finds the objects that a plan destroys at one address and creates, just the same, at another.

use std::collections::{HashMap, HashSet};

use super::{Case, Configured, Context, Finding, Planned, Subject, texts};
use crate::live::Live;
use crate::model::{Action, Str, Value};

/// A new object whose most telling value is shared by more old ones than this is not matched.
const MOST_CANDIDATES: usize = 32;

/// Positions among the cases.
#[derive(Clone, Copy)]
pub struct Rename {
    pub old: usize,
    pub new: usize,
    /// No value of the new object is unknown, so all of it was compared.
    pub is_exact: bool,
}

/// The old objects of each type that hold a value.
type Holders<'a> = HashMap<(&'a str, Str), Vec<usize>>;

/// Only the pairs in which neither object fits any other.
pub fn renames(cases: &[Case]) -> Vec<Rename> {
    let created: Vec<usize> = (0..cases.len())
        .filter(|case| is_created(&cases[*case]))
        .collect();
    if created.is_empty() {
        return Vec::new();
    }

    let holders = holders(cases);
    let mut crowds = HashSet::new();
    let mut pairs = Vec::new();

    for new in created {
        let Some((value, candidates)) = rarest(&cases[new].subject, &holders) else {
            continue;
        };

        if candidates.len() > MOST_CANDIDATES {
            crowds.insert(value);
        } else {
            pairs.extend(
                candidates
                    .iter()
                    .filter_map(|old| compared(cases, *old, new)),
            );
        }
    }

    let mut fits: HashMap<usize, usize> = HashMap::new();
    let paired = pairs.iter().flat_map(|pair| [pair.old, pair.new]);
    let crowded = crowds
        .into_iter()
        .flat_map(|value| holders[value].iter().copied());
    for case in paired.chain(crowded) {
        *fits.entry(case).or_default() += 1;
    }

    pairs.retain(|pair| fits[&pair.old] == 1 && fits[&pair.new] == 1);
    pairs
}

fn is_created(case: &Case) -> bool {
    let subject = &case.subject;
    let is_new = subject.stored.is_none() && !subject.is_imported_or_forgotten;

    is_new && subject.address.is_managed() && case.action() == Action::Create
}

fn is_destroyed(case: &Case) -> bool {
    let subject = &case.subject;

    matches!(subject.config, Configured::Absent)
        && subject.address.is_managed()
        && subject.address.deposed.is_none()
        && subject.reading.live != Live::Gone
        && case.action() == Action::Delete
}

fn holders(cases: &[Case]) -> Holders<'_> {
    let mut holders = Holders::new();

    for (position, case) in cases.iter().enumerate() {
        let Some(state) = case.subject.state().filter(|_| is_destroyed(case)) else {
            continue;
        };

        let type_name = case.subject.address.type_name();
        for text in texts(state) {
            holders.entry((type_name, text)).or_default().push(position);
        }
    }

    holders
}

/// The configured value that the fewest old objects hold, and those objects. An object that configures nothing has none.
fn rarest<'h, 'a>(
    new: &'a Subject,
    holders: &'h Holders<'a>,
) -> Option<(&'h (&'a str, Str), &'h Vec<usize>)> {
    let configured = texts(&new.instance()?.value).into_iter();
    let held =
        configured.filter_map(|text| holders.get_key_value(&(new.address.type_name(), text)));

    held.min_by_key(|(value, candidates)| (candidates.len(), *value))
}

/// Audits the old object under the new one's configuration. They match if no known value would change.
fn compared(cases: &[Case], old: usize, new: usize) -> Option<Rename> {
    let [was, now] = [old, new].map(|case| &cases[case].subject);
    let stored = was.stored.as_ref()?;
    let provider = &now.instance()?.provider;

    // The same name in another account or region is another object.
    if stored.provider != provider.source || stored.provider_alias != provider.alias {
        return None;
    }

    // A new object gets every configured value, whatever its `ignore_changes` says.
    let instance = now.instance()?;
    let is_stored = |(name, value): (&Str, &Value)| {
        let held = stored.attributes.get(name).map(texts).unwrap_or_default();
        texts(value).is_subset(&held)
    };
    if instance.resource.ignore_changes().is_some() && !instance.value.entries().all(is_stored) {
        return None;
    }

    let moved = Case::new(Subject {
        stored: was.stored.clone(),
        reading: was.reading.clone(),
        plan: Planned::default(),
        context: Context::default(),
        ..now.clone()
    });

    let is_unknown = |finding: &Finding| finding.difference.is_partly_unknown();
    let is_change = |finding: &Finding| finding.verdict.is_real_change() && finding.is_planned();
    let mut changes = moved.findings.iter().filter(|finding| is_change(finding));

    changes.all(is_unknown).then(|| Rename {
        old,
        new,
        is_exact: moved.findings.is_empty() && instance.value.unknowns().is_empty(),
    })
}
