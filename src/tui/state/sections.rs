//! Filters the findings or resources, and sorts them into sections of rows.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Matcher, Utf32Str};

use crate::audit::{Report, UncheckedKind};
use crate::diagnose::Verdict;
use crate::model::Address;
use crate::tui::session::{Item, Session};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Grouping {
    #[default]
    Cause,
    Verdict,
    Module,
    Type,
}

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Arrangement {
    pub has_all_resources: bool,
    pub grouping: Grouping,
    pub filter: String,
}

pub struct Section {
    pub title: String,
    /// If all in it have the same, and are not accepted.
    pub verdict: Option<Verdict>,
    pub has_undecided: bool,
    pub count: usize,
    /// Each is one row: an item and its repeats.
    pub bundles: Vec<Vec<Item>>,
}

#[derive(Clone, Copy)]
struct Member {
    item: Item,
    /// A number that its repeats share.
    bundle: usize,
}

impl Section {
    fn new(title: String, members: Vec<Member>, session: &Session) -> Self {
        let finding = |member: &Member| match member.item {
            Item::Finding(index) => Some(&session.report.findings[index]),
            _ => None,
        };
        let open_verdict = |member: &Member| {
            let open = finding(member).filter(|found| found.accepted.is_none())?;
            Some(open.verdict)
        };

        let first_verdict = open_verdict(&members[0]);
        let is_uniform = members
            .iter()
            .all(|member| open_verdict(member) == first_verdict);
        let has_undecided = members
            .iter()
            .filter_map(finding)
            .any(|found| found.undecided.is_some());

        let count = if let Item::Unchecked(_) = members[0].item {
            let objects: HashSet<_> = members
                .iter()
                .map(|member| session.id(member.item))
                .collect();
            objects.len()
        } else {
            members.len()
        };

        let bundles = gathered(members.iter().map(|member| (member.bundle, member.item)));
        Self {
            title,
            verdict: if is_uniform { first_verdict } else { None },
            has_undecided,
            count,
            bundles: bundles.into_iter().map(|(_, items)| items).collect(),
        }
    }
}

impl Grouping {
    pub fn next(self) -> Self {
        match self {
            Self::Cause => Self::Verdict,
            Self::Verdict => Self::Module,
            Self::Module => Self::Type,
            Self::Type => Self::Cause,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Cause => "cause",
            Self::Verdict => "verdict",
            Self::Module => "module",
            Self::Type => "type",
        }
    }

    fn title_of(self, address: &Address) -> Option<String> {
        match self {
            Self::Module if address.module.steps().is_empty() => Some("root module".into()),
            Self::Module => Some(address.module.to_string()),
            Self::Type => Some(address.type_name().into()),
            Self::Cause | Self::Verdict => None,
        }
    }
}

/// In the order in which the keys first come.
fn gathered<K: Hash + Eq + Clone, T>(items: impl Iterator<Item = (K, T)>) -> Vec<(K, Vec<T>)> {
    let mut places = HashMap::new();
    let mut groups = Vec::<(K, Vec<T>)>::new();
    for (key, item) in items {
        let place = *places.entry(key).or_insert_with_key(|key| {
            groups.push((key.clone(), Vec::new()));
            groups.len() - 1
        });

        groups[place].1.push(item);
    }

    groups
}

impl Arrangement {
    pub fn sections(&self, session: &Session) -> Vec<Section> {
        let members = if self.has_all_resources {
            resources(&session.report)
        } else {
            findings_and_unchecked(session)
        };
        let members = self.filtered(members, &session.report);

        let titled = members
            .into_iter()
            .map(|member| (self.title(member.item, session), member));
        gathered(titled)
            .into_iter()
            .map(|(title, members)| Section::new(title, members, session))
            .collect()
    }

    fn title(&self, item: Item, session: &Session) -> String {
        match item {
            Item::Finding(index) => {
                let finding = &session.report.findings[index];
                match self.grouping {
                    _ if finding.accepted.is_some() => "accepted".into(),
                    Grouping::Verdict => finding.verdict.to_string(),
                    grouping => grouping
                        .title_of(&finding.address)
                        .unwrap_or_else(|| finding.label()),
                }
            }
            Item::Resource(index) => self
                .grouping
                .title_of(&session.report.resources[index].address)
                .unwrap_or("resources".into()),
            Item::Unchecked(index)
                if session.report.unchecked[index].kind == UncheckedKind::BeingRead =>
            {
                "not read yet".into()
            }
            Item::Unchecked(_) => "unchecked".into(),
        }
    }

    /// Scattered letters match nearly every long address, so they count only if the words match nothing as they are.
    fn filtered(&self, members: Vec<Member>, report: &Report) -> Vec<Member> {
        if self.filter.trim().is_empty() {
            return members;
        }

        let texts: Vec<String> = members
            .iter()
            .map(|member| searched_text(member.item, report))
            .collect();
        let mut matcher = Matcher::default();
        let mut buffer = Vec::new();

        for kind in [AtomKind::Substring, AtomKind::Fuzzy] {
            let pattern = Pattern::new(
                &self.filter,
                CaseMatching::Smart,
                Normalization::Smart,
                kind,
            );

            let mut found = Vec::new();
            for (member, text) in members.iter().zip(&texts) {
                let text = Utf32Str::new(text, &mut buffer);
                if pattern.score(text, &mut matcher).is_some() {
                    found.push(*member);
                }
            }

            if !found.is_empty() {
                return found;
            }
        }

        Vec::new()
    }
}

fn resources(report: &Report) -> Vec<Member> {
    let member = |index| Member {
        item: Item::Resource(index),
        bundle: index,
    };
    (0..report.resources.len()).map(member).collect()
}

fn findings_and_unchecked(session: &Session) -> Vec<Member> {
    let report = &session.report;
    let findings = session.order.iter().map(|(index, first)| Member {
        item: Item::Finding(*index),
        bundle: *first,
    });

    let mut first_by_reason = HashMap::new();
    let mut unchecked = Vec::new();
    for (index, entry) in report.unchecked.iter().enumerate() {
        unchecked.push(Member {
            item: Item::Unchecked(index),
            bundle: *first_by_reason.entry(&entry.reason).or_insert(index),
        });
    }

    // What the user has chosen comes after what needs something done.
    unchecked.sort_by_key(|member| report.unchecked[member.bundle].kind == UncheckedKind::NotAsked);

    findings.chain(unchecked).collect()
}

fn searched_text(item: Item, report: &Report) -> String {
    match item {
        Item::Finding(index) => {
            let finding = &report.findings[index];
            format!("{} {} {}", finding.address, finding.path, finding.label())
        }
        Item::Resource(index) => report.resources[index].address.to_string(),
        Item::Unchecked(index) => format!("{} unchecked", report.unchecked[index].address),
    }
}
