//! Takes the findings away that only follow from another object's change.

use std::fmt;

use super::link::{Link, unstable_function};
use super::{Cascades, Pass, chief_finding};
use crate::diagnose::{Case, Finding, Remedy, Subject, Verdict};
use crate::model::{Action, Address, Path, Str, text};
use crate::state::ActionReason;

/// How many changes one line of evidence names.
const NAMED: usize = 5;

/// A change that only follows from another object's.
pub struct KnockOn {
    index: usize,
    address: Address,
    attribute: Option<Str>,
    replaces: bool,
}

/// What a finding follows from.
struct Upstream {
    link: Link,
    /// All the objects that it follows from, if there is nothing else to it. Otherwise none.
    sole_causes: Vec<Address>,
}

impl fmt::Display for KnockOn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let address = &self.address;

        match (&self.attribute, self.replaces) {
            _ if address.is_output() => address.fmt(f),
            (None, _) => write!(f, "{address}, which it replaces"),
            (Some(name), true) => write!(f, "{name} of {address}, which replaces it"),
            (Some(name), false) => write!(f, "{name} of {address}"),
        }
    }
}

fn is_real_change(finding: &Finding) -> bool {
    finding.is_planned() && finding.verdict.is_real_change()
}

pub fn has_own_real_change(case: &Case) -> bool {
    let is_awaiting = |finding: &Finding| {
        finding.verdict == Verdict::Pending && finding.difference.awaited().is_some()
    };

    let mut real = case
        .findings
        .iter()
        .filter(|finding| is_real_change(finding));
    case.subject.address.is_managed() && real.any(|finding| !is_awaiting(finding))
}

impl Pass<'_> {
    pub(super) fn visit_object(&mut self, index: usize) {
        self.tell_of_deferred_reads(index);

        let mut rooted = Vec::new();
        let mut has_own_change = false;

        for position in 0..self.cases[index].findings.len() {
            let upstream = self.upstream(index, position);
            let finding = &self.cases[index].findings[position];

            let root = upstream
                .as_ref()
                .and_then(|upstream| self.common_root(&upstream.sole_causes));
            match root.filter(|root| *root != index) {
                _ if !is_real_change(finding) => {}
                Some(root) if finding.verdict == Verdict::Pending => rooted.push((position, root)),
                _ => has_own_change = true,
            }

            if let Some(Upstream { link, .. }) = upstream {
                self.cascades
                    .of_findings
                    .insert((index, finding.path().clone()), link);
            }
        }

        if !has_own_change && !rooted.is_empty() {
            self.fold(index, &rooted);
        }
    }

    fn upstream(&mut self, index: usize, position: usize) -> Option<Upstream> {
        let finding = &self.cases[index].findings[position];
        let Some(attribute) = finding.path().root().cloned() else {
            return self.trigger_of(&self.cases[index]);
        };

        if let Some(awaited) = finding.difference.awaited() {
            let subject = &self.cases[index].subject;
            return Some(Upstream {
                link: Link::Awaits(attribute, Address::clone(awaited.first()?)),
                sole_causes: self.causes_of_unknown(subject, finding, awaited),
            });
        }

        if finding.verdict == Verdict::Pending {
            self.feeders_of(index, position, attribute)
        } else {
            None
        }
    }

    /// None if the unknown may hide a change that no other finding tells of.
    fn causes_of_unknown(
        &self,
        subject: &Subject,
        finding: &Finding,
        awaited: Vec<&Address>,
    ) -> Vec<Address> {
        let address = &subject.address;
        let path = &finding.difference.config_path;

        // What a data source gives during the apply can be anything, and often is what is there already.
        let awaits_data = address.is_managed() && awaited.iter().any(|other| other.is_data());
        if awaits_data || self.hides_edit(subject, finding) {
            return Vec::new();
        }

        let mut others = self.feeders.sources(address, path);
        others.retain(|other| self.root_of(other).is_some());
        awaited.into_iter().cloned().chain(others).collect()
    }

    /// Whether there is more to an unknown value than what it waits for.
    pub(super) fn hides_edit(&self, subject: &Subject, finding: &Finding) -> bool {
        let changed_data = self.changed_data(&subject.address, &finding.difference.config_path);
        changed_data.is_some() || self.feeders.is_edited(subject, finding)
    }

    fn trigger_of(&self, case: &Case) -> Option<Upstream> {
        let subject = &case.subject;
        let change = subject.plan.change.as_ref()?;
        let stored = subject.stored.as_ref()?;
        if change.reason != Some(ActionReason::Requested) || change.importing || stored.tainted {
            return None;
        }

        let address = &subject.address;
        let mut fired: Vec<Address> = Vec::new();
        for trigger in subject.instance()?.resource.triggers(address.key.as_ref()) {
            let first = Address::new(
                address.module.clone(),
                trigger.resource.clone(),
                trigger.key.clone(),
            );
            let from_first =
                &self.changing[self.changing.partition_point(|other| *other < first)..];
            let named = from_first
                .iter()
                .take_while(|other| trigger.names(other, &address.module));
            fired.extend(named.cloned());
        }

        // A trigger that the last apply did not know of is an edit.
        let is_new = fired.iter().any(|other| stored.is_independent_of(other));

        Some(Upstream {
            link: Link::TriggeredBy(fired.first()?.clone()),
            sole_causes: if is_new { Vec::new() } else { fired },
        })
    }

    /// A resource that gets a known value keeps its finding, since the service may yet not take that value.
    fn feeders_of(&mut self, index: usize, position: usize, attribute: Str) -> Option<Upstream> {
        let Case {
            subject, findings, ..
        } = &self.cases[index];
        let fed = self
            .feeders
            .fed(&subject.address, &findings[position].difference.config_path)?;

        let stored = subject.state().and_then(|state| state.get(&attribute));
        let is_all = fed.is_all(stored, subject.schema_at(&Path::attr(attribute.clone())));
        let is_remarked = subject
            .plan
            .change
            .as_ref()
            .is_some_and(|change| !change.remarked.is_empty());
        let folds = is_all && subject.address.is_output() && !is_remarked;

        if is_all
            && fed
                .sources
                .iter()
                .all(|source| self.has_really_changed(source))
        {
            decide(&mut self.cases[index].findings[position], &fed.sources);
        }

        Some(Upstream {
            sole_causes: if folds {
                fed.sources.clone()
            } else {
                Vec::new()
            },
            link: Link::Reads(attribute, fed.sources),
        })
    }

    /// `None` unless each of `causes` has a root. A real change goes before noise, so that nothing real passes for noise.
    fn common_root(&self, causes: &[Address]) -> Option<usize> {
        let roots: Option<Vec<usize>> = causes.iter().map(|cause| self.root_of(cause)).collect();
        roots?.into_iter().min_by_key(|root| self.is_noise(*root))
    }

    /// `rooted` are the positions of the object's real changes, each with its root.
    fn fold(&mut self, index: usize, rooted: &[(usize, usize)]) {
        let case = &self.cases[index];
        let action = case.action();
        let address = &case.subject.address;

        let gravity = |(position, root): &&(usize, usize)| {
            (self.is_noise(*root), !case.findings[*position].replaces)
        };
        let Some(&(chief, root)) = rooted.iter().min_by_key(gravity) else {
            return;
        };

        for &(position, root) in rooted {
            let finding = &case.findings[position];
            let link = self
                .cascades
                .of_findings
                .remove(&(index, finding.path().clone()));
            if position == chief {
                self.cascades
                    .links
                    .extend(link.map(|link| (address.clone(), link)));
            }

            let attribute = finding.path().root().cloned();
            self.knock_ons.entry(root).or_default().push(KnockOn {
                index,
                address: address.clone(),
                replaces: finding.replaces || attribute.is_none(),
                attribute,
            });
        }

        self.cascades.folded.insert(index, (action, root));
        self.cases[index]
            .findings
            .retain(|finding| !is_real_change(finding));
    }

    /// Tells each root of its consequences.
    pub(super) fn finish(mut self) -> Cascades {
        let mut roots: Vec<usize> = self.data_roots.values().copied().collect();
        roots.extend(self.knock_ons.keys());
        for root in roots {
            self.locate_unstable_call(root);
        }

        for (root, mut knock_ons) in self.knock_ons {
            // What is replaced must not be among the unnamed.
            let is_replaced = |index| self.cascades.folded[&index].0 == Action::Replace;
            knock_ons.sort_by_key(|knock_on| {
                (!is_replaced(knock_on.index), knock_on.address.is_output())
            });
            knock_ons.dedup_by(|a, b| a.index == b.index && a.attribute == b.attribute);

            let case = &mut self.cases[root];
            if let Some(chief) = chief_finding(case) {
                let finding = &mut case.findings[chief];
                finding.note([evidence_line(finding.verdict, &knock_ons)]);
            }

            let mut consequences: Vec<usize> =
                knock_ons.iter().map(|knock_on| knock_on.index).collect();
            consequences.dedup();
            self.cascades.consequences.insert(root, consequences);
        }

        self.cascades
    }

    fn locate_unstable_call(&mut self, root: usize) -> Option<()> {
        let case = &self.cases[root];
        let finding = &case.findings[chief_finding(case)?];
        let function = unstable_function(finding.difference.config.as_ref()?)?;

        let link = self.unstable_link(case.subject.instance()?, finding.path().root()?, function);
        self.cascades
            .of_findings
            .insert((root, finding.path().clone()), link);
        Some(())
    }
}

/// The service kept the earlier value, so the difference is no doing of its own.
fn decide(finding: &mut Finding, sources: &[Address]) {
    if finding.undecided.take().is_none() {
        return;
    }

    let sources = text::join(sources, " and ");
    finding.summary = format!(
        "Its value comes from {sources}, which has changed; the next apply passes that on."
    )
    .into();
    finding.evidence = vec![
        "With what the last apply read there, the configuration gives the stored value.".into(),
    ];
    finding.remedy = Remedy::None;
    finding.rule = None;
    finding.parts.clear();
}

fn evidence_line(verdict: Verdict, knock_ons: &[KnockOn]) -> String {
    let lead = if verdict.recurs() {
        "In every plan this also changes"
    } else {
        "This also changes"
    };

    let named = text::join(knock_ons.iter().take(NAMED), "; ");
    match knock_ons.len().saturating_sub(NAMED) {
        0 => format!("{lead} {named}."),
        more => format!("{lead} {named}; and {more} more."),
    }
}
