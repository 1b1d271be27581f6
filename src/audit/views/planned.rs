//! What the next apply does, and why, in sentences.

use super::PlannedView;
use crate::audit::Audit;
use crate::audit::cascade::{Link, chief_finding};
use crate::diagnose::Case;
use crate::model::{Action, Address, Str, text};

/// Of a longer chain, so many links are shown at each end.
const SHOWN_AT_EACH_END: usize = 4;

/// An object, and why it changes.
type Chain = Vec<(Address, Link)>;

impl Audit {
    pub(super) fn planned(&self) -> Vec<PlannedView> {
        let view = |index: usize| {
            let action = self.action(index);
            (action != Action::NoOp).then(|| PlannedView {
                address: self.cases[index].subject.address.clone(),
                because: self.why_it_changes(index),
                action,
            })
        };

        (0..self.cases.len()).filter_map(view).collect()
    }

    fn action(&self, index: usize) -> Action {
        match self.cascades.folded.get(&index) {
            Some((action, _)) => *action,
            None => self.cases[index].action(),
        }
    }

    /// Empty if it does not.
    pub(super) fn why_it_changes(&self, index: usize) -> Box<[Str]> {
        let address = &self.cases[index].subject.address;
        let link = self
            .link_of(address)
            .filter(|_| self.action(index) != Action::NoOp);

        self.sentences(
            link.map(|link| self.chain(address, link))
                .unwrap_or_default(),
        )
    }

    /// The objects that change only because of one finding.
    pub(super) fn consequences(&self, index: usize, position: usize) -> &[usize] {
        match self.cascades.consequences.get(&index) {
            Some(all) if chief_finding(&self.cases[index]) == Some(position) => all,
            _ => &[],
        }
    }

    /// From its gravest consequence on, if it has any. Empty if no other object takes part.
    pub(super) fn why_finding(&self, index: usize, position: usize) -> Box<[Str]> {
        if let Some(gravest) = self.consequences(index, position).first() {
            return self.why_it_changes(*gravest);
        }

        let case = &self.cases[index];
        let place = (index, case.findings[position].path().clone());
        match self.cascades.of_findings.get(&place) {
            Some(link) if link.next().is_some() => {
                self.sentences(self.chain(&case.subject.address, link.clone()))
            }
            _ => Box::default(),
        }
    }

    fn link_of(&self, address: &Address) -> Option<Link> {
        if let Some(link) = self.cascades.links.get(address) {
            return Some(link.clone());
        }

        let index = Case::position(&self.cases, address)?;
        let case = &self.cases[index];
        let finding = &case.findings[chief_finding(case)?];
        let upstream = self
            .cascades
            .of_findings
            .get(&(index, finding.path().clone()));

        Some(
            upstream
                .cloned()
                .unwrap_or_else(|| Link::of_finding(&case.subject, finding)),
        )
    }

    fn chain(&self, address: &Address, first: Link) -> Chain {
        let graph = self.config.graph();
        let rank = |address: &Address| graph.block_of(address).map(|block| graph.rank(block));

        // Each link leads upstream, so the chain ends even where the configuration has a cycle.
        let next = |(address, link): &(Address, Link)| {
            let other = link.next().filter(|other| rank(other) < rank(address))?;
            Some((other.clone(), self.link_of(other)?))
        };

        std::iter::successors(Some((address.clone(), first)), next).collect()
    }

    fn sentences(&self, chain: Chain) -> Box<[Str]> {
        let sentence = |(address, link): &(Address, Link)| self.sentence(address, link);
        if chain.len() <= 2 * SHOWN_AT_EACH_END + 1 {
            return chain.iter().map(sentence).collect();
        }

        let start = chain[..SHOWN_AT_EACH_END].iter().map(sentence);
        let end = chain[chain.len() - SHOWN_AT_EACH_END..]
            .iter()
            .map(sentence);
        let skipped = text::counted(chain.len() - 2 * SHOWN_AT_EACH_END, "more object");
        let middle = format!("So it goes on through {skipped}.");

        start.chain([middle.into()]).chain(end).collect()
    }

    fn sentence(&self, address: &Address, link: &Link) -> Str {
        let fate = match Case::position(&self.cases, address) {
            Some(index) => format!("is {}", self.action(index).participle()),
            None if self.objects.is_postponed(address)
                && matches!(link, Link::Edited(..) | Link::Reads(..)) =>
            {
                "has new arguments".into()
            }
            None if self.objects.is_postponed(address) => {
                format!("is {}", Action::Read.participle())
            }
            None => "has a new result".into(),
        };

        let sentence = match link {
            Link::Whole(summary) => format!("{address}: {summary}"),
            _ => format!("{address} {fate}, because {link}."),
        };

        self.secrets.scrub(&sentence).into()
    }
}
