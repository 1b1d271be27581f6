//! Filters the findings or resources, and sorts them into sections of rows.

use std::collections::HashMap;
use std::hash::Hash;

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Matcher, Utf32Str};

use super::{Item, Session};
use crate::audit::UncheckedKind;
use crate::diagnose::Verdict;
use crate::model::Address;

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

impl Grouping {
    pub fn next(self) -> Self {
        [Self::Verdict, Self::Module, Self::Type, Self::Cause][self as usize]
    }

    pub fn name(self) -> &'static str {
        ["cause", "verdict", "module", "type"][self as usize]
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
        let report = &session.report;

        // Each item comes with a number that its repeats share.
        let mut items: Vec<(Item, usize)> = if self.has_all_resources {
            (0..report.resources.len())
                .map(|index| (Item::Resource(index), index))
                .collect()
        } else {
            let mut firsts = HashMap::new();
            let unchecked = report.unchecked.iter().enumerate().map(|(index, entry)| {
                (
                    Item::Unchecked(index),
                    *firsts.entry(&entry.reason).or_insert(index),
                )
            });

            // What the user has chosen comes after what needs something done.
            let mut unchecked: Vec<_> = unchecked.collect();
            unchecked
                .sort_by_key(|(_, first)| report.unchecked[*first].kind == UncheckedKind::NotAsked);
            let findings = session
                .order
                .iter()
                .map(|(index, first)| (Item::Finding(*index), *first));

            findings.chain(unchecked).collect()
        };

        self.sift(&mut items, session);
        let verdict = |item: &Item| match item {
            Item::Finding(index) => Some(&report.findings[*index])
                .filter(|f| f.accepted.is_none())
                .map(|f| f.verdict),
            _ => None,
        };

        let is_undecided = |item: &Item| matches!(item, Item::Finding(index) if report.findings[*index].undecided.is_some());
        let section = |(title, items): (String, Vec<(Item, usize)>)| Section {
            verdict: verdict(&items[0].0)
                .filter(|first| items.iter().all(|(item, _)| verdict(item) == Some(*first))),
            has_undecided: items.iter().any(|(item, _)| is_undecided(item)),
            count: match items[0].0 {
                Item::Unchecked(_) => items
                    .iter()
                    .map(|(item, _)| session.id(*item))
                    .collect::<std::collections::HashSet<_>>()
                    .len(),
                _ => items.len(),
            },
            bundles: gathered(items.into_iter().map(|(item, first)| (first, item)))
                .into_iter()
                .map(|(_, all)| all)
                .collect(),
            title,
        };

        gathered(
            items
                .into_iter()
                .map(|entry| (self.title(entry.0, session), entry)),
        )
        .into_iter()
        .map(section)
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
    fn sift(&self, items: &mut Vec<(Item, usize)>, session: &Session) {
        if self.filter.trim().is_empty() {
            return;
        }

        let text = |(item, _): &(Item, usize)| match *item {
            Item::Finding(index) => {
                let finding = &session.report.findings[index];
                format!("{} {} {}", finding.address, finding.path, finding.label())
            }
            Item::Resource(index) => session.report.resources[index].address.to_string(),
            Item::Unchecked(index) => {
                format!("{} unchecked", session.report.unchecked[index].address)
            }
        };

        let texts = items.iter().map(text).collect::<Vec<_>>();
        let mut matcher = Matcher::default();
        let mut buffer = Vec::new();
        let matching = |kind| {
            let pattern = Pattern::new(
                &self.filter,
                CaseMatching::Smart,
                Normalization::Smart,
                kind,
            );

            let mut matches = |text: &&String| {
                pattern
                    .score(Utf32Str::new(text, &mut buffer), &mut matcher)
                    .is_some()
            };

            items
                .iter()
                .zip(&texts)
                .filter(|(_, text)| matches(text))
                .map(|(item, _)| *item)
                .collect::<Vec<_>>()
        };

        let found = [AtomKind::Substring, AtomKind::Fuzzy]
            .into_iter()
            .map(matching)
            .find(|found| !found.is_empty());

        *items = found.unwrap_or_default();
    }
}
