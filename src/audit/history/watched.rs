//! An object whose differences get timelines.

use crate::config::Instance;
use crate::diagnose::{Case, Comparison, Difference, Held, Places, Timeline};
use crate::model::Address;

pub struct Watched<'a> {
    /// Its position among the cases.
    pub index: usize,
    pub case: &'a Case,
    pub instance: &'a Instance,
    pub places: Places<'a>,
    /// These three are in one order.
    pub differences: Vec<&'a Difference>,
    pub configured: Vec<Held>,
    pub timelines: Vec<Timeline>,
}

/// Only a value that a plan knows, or that the provider computes, can have survived anything.
pub fn differences_of(case: &Case) -> Vec<&Difference> {
    let subject = &case.subject;
    let is_tainted = subject.stored.as_ref().is_none_or(|stored| stored.tainted);
    if is_tainted || !subject.has_service() || subject.instance().is_none() {
        return Vec::new();
    }

    let is_known = |difference: &&Difference| {
        let config = difference.config.as_ref();
        config.is_none_or(|config| config.unknowns().is_empty())
    };

    let planned = case.findings.iter().filter(|finding| finding.is_planned());
    planned
        .map(|finding| &finding.difference)
        .filter(|difference| difference.path.root().is_some())
        .filter(is_known)
        .collect()
}

impl<'a> Watched<'a> {
    /// `None` if it has no such difference.
    pub fn new(index: usize, case: &'a Case) -> Option<Self> {
        let differences = Some(differences_of(case)).filter(|all| !all.is_empty())?;
        let instance = case.subject.instance()?;
        let places = Places::new(Comparison::new(&case.subject), &differences);

        Some(Self {
            configured: places.within(&instance.value),
            timelines: vec![Timeline::default(); differences.len()],
            index,
            case,
            instance,
            places,
            differences,
        })
    }

    pub fn address(&self) -> &'a Address {
        &self.instance.address
    }
}
