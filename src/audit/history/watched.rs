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

/// Those whose planned value the block's own past can tell. A merged map also holds the provider's settings.
pub fn differences_of(case: &Case) -> Vec<&Difference> {
    let subject = &case.subject;
    let is_tainted = subject.stored.as_ref().is_none_or(|stored| stored.tainted);
    if is_tainted || !subject.has_service() || subject.instance().is_none() {
        return Vec::new();
    }

    let has_past = |difference: &&Difference| {
        difference.path.root().is_some()
            && difference.is_evaluated()
            && !difference.is_in_merged_map()
    };

    let planned = case.findings.iter().filter(|finding| finding.is_planned());
    planned
        .map(|finding| &finding.difference)
        .filter(has_past)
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
