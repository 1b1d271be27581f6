//! Why a data source is read only during the apply, and whether that is so in every plan.

use super::Pass;
use super::link::{Link, unstable_function};
use crate::config::Instance;
use crate::diagnose::{Case, Deferral, DeferredRead, Verdict};
use crate::model::{Address, Path, Str, Unknown};

impl Pass<'_> {
    pub(super) fn visit_postponed(&mut self, data: &Instance) {
        let links = self.reasons_to_wait(data);
        let lasting = links
            .iter()
            .find_map(|link| Some((link, self.lasting(link)?)));

        let link = lasting.as_ref().map(|(link, _)| *link).or(links.first());
        if let Some(link) = link {
            let root = link.next().and_then(|other| self.root_of(other));
            self.data_roots
                .extend(root.map(|root| (data.address.clone(), root)));
            self.cascades
                .links
                .insert(data.address.clone(), link.clone());
        }

        let mut depends_on = data.depends_on.clone();
        let inherited = link
            .and_then(Link::next)
            .and_then(|other| self.never_read.get(other));
        depends_on.extend(
            inherited
                .iter()
                .flat_map(|read| read.depends_on.iter().cloned()),
        );
        depends_on.sort_by_key(|span| span.location().to_string());
        depends_on.dedup_by_key(|span| span.location());

        // However long it has been put off, what it gives for new arguments is a real change.
        if let Some(edit) = self.edit_of(data) {
            self.edited_data.insert(data.address.clone());
            self.data_roots.remove(&data.address);
            self.cascades.links.insert(data.address.clone(), edit);
            return;
        }

        let reason = match lasting {
            Some((_, reason)) => reason,
            None if links.is_empty() && self.waits_for_nothing(data) => Deferral::DependsOn,
            None => return,
        };

        // Without its depends_on, it would wait for the function all the same.
        if matches!(reason, Deferral::Unstable(_)) {
            depends_on.clear();
        }

        let read = DeferredRead {
            data: data.address.clone(),
            reason,
            depends_on,
        };
        self.never_read.insert(data.address.clone(), read);
    }

    /// That it is new, or an argument that was edited or that comes from a data source which has changed.
    fn edit_of(&self, data: &Instance) -> Option<Link> {
        // An apply stores what it has read. The state within a plan lacks the reads that are put off.
        let state = &self.objects.inputs.state;
        let Some(stored) = state.object_for(&data.address) else {
            return state.serial.map(|_| Link::NeverRead);
        };

        if let Some(name) = self.feeders.edited_argument(data, &stored.attributes) {
            let location = data.resource.span_of(&Path::attr(name.clone())).location();
            return Some(Link::Edited(name, Some(location)));
        }

        data.value.entries().find_map(|(name, _)| {
            let source = self.changed_data(&data.address, &Path::attr(name.clone()))?;
            Some(Link::Reads(name.clone(), vec![source]))
        })
    }

    /// Its unknown arguments, and then the objects that it waits for.
    fn reasons_to_wait(&self, data: &Instance) -> Vec<Link> {
        let mut links = Vec::new();

        for (name, value) in data.value.entries() {
            if let Some(function) = unstable_function(value) {
                links.push(self.unstable_link(data, name, function));
            }

            for why in value.unknowns() {
                if let Unknown::Awaits(other) = &**why {
                    links.push(Link::Awaits(name.clone(), other.clone()));
                }
            }
        }

        if let Some(block) = self.graph.block_of(&data.address) {
            let mut awaited = self.graph.awaited_among(block, &self.changing);
            awaited.retain(|other| !other.module.is_sibling_of(&data.address.module));
            links.extend(awaited.into_iter().cloned().map(Link::WaitsFor));
        }

        links
    }

    /// It names the place of the call itself, which may be in a local or another module.
    pub(super) fn unstable_link(
        &self,
        instance: &Instance,
        name: &Str,
        function: &'static str,
    ) -> Link {
        let path = Path::attr(name.clone());
        let call = self
            .feeders
            .place_of_call(&instance.address, &path, function);
        let location = call.unwrap_or_else(|| instance.resource.span_of(&path).location());

        Link::Unstable(name.clone(), function, Some(location))
    }

    /// The reason, if `link` holds in every plan.
    fn lasting(&self, link: &Link) -> Option<Deferral> {
        if let Link::Unstable(_, function, _) = link {
            return Some(Deferral::Unstable(function));
        }

        let other = link.next()?;
        match self.never_read.get(other) {
            Some(read) => Some(read.reason.clone()),
            None => self.always_changing(other).map(Deferral::AlwaysChanging),
        }
    }

    /// The object itself, or the root of its change, if that returns after every apply.
    fn always_changing(&self, address: &Address) -> Option<Address> {
        let case = &self.cases[Case::position(self.cases, address)?];
        if case.findings.iter().any(|finding| finding.verdict.recurs()) {
            return Some(address.clone());
        }

        let root = self.root_of(address).filter(|root| self.is_noise(*root))?;
        Some(self.cases[root].subject.address.clone())
    }

    /// A plan file can put a read off for a reason that we do not see, so any real change could be that.
    fn waits_for_nothing(&self, data: &Instance) -> bool {
        let may_be_unseen = self.has_real_change || self.objects.inputs.is_targeted;
        !may_be_unseen && !data.depends_on.is_empty() && data.value.unknowns().is_empty()
    }

    /// Judges an object again if a value of it comes from a data source that no plan reads.
    pub(super) fn tell_of_deferred_reads(&mut self, index: usize) {
        let case = &self.cases[index];
        let pending = case
            .findings
            .iter()
            .filter(|finding| finding.verdict == Verdict::Pending);

        let learnt: Vec<DeferredRead> = pending
            .filter(|finding| finding.difference.awaited().is_some())
            .filter(|finding| !self.hides_edit(&case.subject, finding))
            .filter_map(|finding| finding.difference.awaited())
            .flatten()
            .filter_map(|address| self.never_read.get(address).cloned())
            .collect();

        if !learnt.is_empty() {
            let case = &mut self.cases[index];
            case.subject.context.deferred_reads.extend(learnt);
            case.diagnose();
        }
    }
}
