//! Follows each planned change back to its first cause. Nothing here does I/O.
//!
//! A change that only follows from another is no finding of its own. It is a consequence of the finding at its root.

mod deferral;
mod feeding;
mod folding;
mod link;

use std::collections::{HashMap, HashSet};

use self::feeding::Feeders;
pub use self::link::Link;
use super::inputs::{AppliedObjects, KnownObjects};
use crate::config::{Configuration, Evaluator, Graph, Instance};
use crate::diagnose::{Case, DeferredRead, Finding};
use crate::model::{Action, Address, Path};

/// Objects go by their positions among the cases.
#[derive(Default)]
pub struct Cascades {
    /// Why a data source has no result or a new one, and why an object changes that has no finding of its own.
    pub links: HashMap<Address, Link>,
    /// For a finding: the link that leads on from it.
    pub of_findings: HashMap<(usize, Path), Link>,
    /// For an object that has no finding of its own: what is done to it, and the object at the root of that.
    pub folded: HashMap<usize, (Action, usize)>,
    /// By root, those that are replaced first.
    pub consequences: HashMap<usize, Vec<usize>>,
}

/// One pass along the graph, in which all that an object depends on comes before it.
struct Pass<'a> {
    cases: &'a mut [Case],
    objects: &'a KnownObjects,
    graph: &'a Graph,
    feeders: Feeders<'a>,
    /// The managed objects that the apply changes.
    changing: Vec<Address>,
    /// Some change is not just the consequence of another, and is real.
    has_real_change: bool,
    /// The data sources that no plan will read.
    never_read: HashMap<Address, DeferredRead>,
    /// The data sources that have a new result because their arguments have really changed.
    edited_data: HashSet<Address>,
    /// For a data source that waits for an object: the root of that object's change.
    data_roots: HashMap<Address, usize>,
    knock_ons: HashMap<usize, Vec<folding::KnockOn>>,
    cascades: Cascades,
}

enum Stop<'a> {
    Object(usize),
    Data(&'a Instance),
}

/// `cases` are in the order of their addresses. `others` are the instances that are not managed.
pub fn relate(
    cases: &mut [Case],
    others: &[Instance],
    objects: &KnownObjects,
    config: &Configuration,
) -> Cascades {
    let is_changing = |index: &usize| cases[*index].findings.iter().any(Finding::is_planned);
    let changing: Vec<usize> = (0..cases.len()).filter(is_changing).collect();
    if changing.is_empty() {
        return Cascades::default();
    }

    let graph = config.graph();
    let data_sources = others.iter().filter(|instance| instance.address.is_data());

    let mut stops: Vec<Stop> = changing.iter().copied().map(Stop::Object).collect();
    stops.extend(data_sources.clone().map(Stop::Data));
    stops.sort_by_cached_key(|stop| {
        let address = match stop {
            Stop::Object(index) => &cases[*index].subject.address,
            Stop::Data(instance) => &instance.address,
        };

        graph.block_of(address).map(|block| graph.rank(block))
    });

    let applied = AppliedObjects(objects);
    let evaluators = [
        Evaluator::tracer(config, objects),
        Evaluator::new(config, &applied),
    ];

    let mut pass = Pass {
        feeders: Feeders::new(evaluators, cases, data_sources, objects, graph),
        changing: changing
            .iter()
            .map(|index| cases[*index].subject.address.clone())
            .collect(),
        has_real_change: cases.iter().any(folding::has_own_real_change),
        never_read: HashMap::new(),
        edited_data: HashSet::new(),
        data_roots: HashMap::new(),
        knock_ons: HashMap::new(),
        cascades: Cascades::default(),
        cases,
        objects,
        graph,
    };

    for stop in stops {
        match stop {
            Stop::Object(index) => pass.visit_object(index),
            Stop::Data(instance) if objects.is_postponed(&instance.address) => {
                pass.visit_postponed(instance)
            }
            Stop::Data(instance) => pass.visit_result(instance),
        }
    }

    pass.finish()
}

/// The finding that stands for an object's change: a real one before noise, and then one that replaces the object.
pub fn chief_finding(case: &Case) -> Option<usize> {
    let planned = case
        .findings
        .iter()
        .enumerate()
        .filter(|(_, finding)| finding.is_planned());
    let (position, _) =
        planned.min_by_key(|(_, finding)| (finding.verdict.recurs(), !finding.replaces))?;

    Some(position)
}

impl Pass<'_> {
    /// The object whose finding is at the root of what happens to `address`.
    fn root_of(&self, address: &Address) -> Option<usize> {
        if address.is_data() {
            return self.data_roots.get(address).copied();
        }

        let index = Case::position(self.cases, address)?;
        match self.cascades.folded.get(&index) {
            Some((_, root)) => Some(*root),
            None => chief_finding(&self.cases[index]).map(|_| index),
        }
    }

    /// Whether nothing but noise changes the object at `index`.
    fn is_noise(&self, index: usize) -> bool {
        let case = &self.cases[index];
        chief_finding(case).is_some_and(|chief| case.findings[chief].verdict.recurs())
    }
}
