//! Whether a known value is new because one that feeds it is. The configuration is evaluated once more to tell, with the
//! objects as the last apply left them.

use std::collections::HashSet;

use super::Pass;
use super::link::{Link, unstable_function};
use crate::audit::inputs::KnownObjects;
use crate::config::{Evaluator, Graph, Hop, Instance, NodeId, Objects, agrees};
use crate::diagnose::{Case, Finding, Subject, Verdict};
use crate::model::{Address, Location, Path, Schema, Step, Str, Value, conform};

pub struct Feeders<'a> {
    tracer: Evaluator<'a>,
    applied: Evaluator<'a>,
    /// The objects that references do not read as the state has them.
    moved: HashSet<Address>,
    /// The blocks that read one of those.
    readers: HashSet<NodeId>,
    graph: &'a Graph,
}

pub struct Fed {
    pub sources: Vec<Address>,
    /// The attribute, as the configuration gives it with the objects of the last apply.
    earlier: Value,
}

impl<'a> Feeders<'a> {
    pub fn new<'d>(
        [tracer, applied]: [Evaluator<'a>; 2],
        cases: &[Case],
        data_sources: impl Iterator<Item = &'d Instance>,
        objects: &KnownObjects,
        graph: &'a Graph,
    ) -> Self {
        let has_moved = |address: &Address| {
            let stored = objects.inputs.state.object_for(address);
            let known = objects.get(address);
            known.is_some_and(|known| stored.is_none_or(|stored| stored.attributes != known.value))
        };

        let is_edited = |case: &Case| case.findings.iter().any(Finding::is_planned);
        let managed = cases
            .iter()
            .filter(|case| is_edited(case) || has_moved(&case.subject.address));

        let mut moved: Vec<&Address> = managed.map(|case| &case.subject.address).collect();
        moved.extend(
            data_sources
                .map(|data| &data.address)
                .filter(|address| has_moved(address)),
        );

        let blocks: HashSet<NodeId> = moved
            .iter()
            .filter_map(|address| graph.block_of(address))
            .collect();
        let readers = graph.readers(blocks);

        Self {
            moved: moved.into_iter().cloned().collect(),
            tracer,
            applied,
            readers,
            graph,
        }
    }

    /// `None` unless the value at `path` is another one with the objects of the last apply.
    pub fn fed(&self, address: &Address, path: &Path) -> Option<Fed> {
        self.graph
            .block_of(address)
            .filter(|block| self.readers.contains(block))?;

        let attribute = path.root()?;
        let now = self.tracer.trace(address)?;
        let earlier = self.applied.trace(address)?.value().get(attribute)?.clone();
        if now.value().get(attribute) == Some(&earlier) {
            return None;
        }

        let sources = self.sources(address, path);
        (!sources.is_empty()).then_some(Fed { sources, earlier })
    }

    /// The objects that have changed among all that the value at `path` is made from. An unknown names only one.
    pub fn sources(&self, address: &Address, path: &Path) -> Vec<Address> {
        let mut sources: Vec<Address> = Vec::new();
        let Some(traced) = self.tracer.trace(address) else {
            return sources;
        };

        traced.each_hop(path, &mut |origin| {
            if let Hop::Resource(source) = &origin.hop
                && self.moved.contains(source)
                && !sources.contains(source)
            {
                sources.push(source.clone());
            }
        });

        sources
    }

    /// Whether the expression behind a finding was edited too, which an unknown in it hides: with the objects of the
    /// last apply, it does not give the stored value.
    pub fn is_edited(&self, subject: &Subject, finding: &Finding) -> bool {
        let path = &finding.difference.config_path;

        // Elements are not at the same positions on both sides.
        let is_index = |step: &Step| matches!(step, Step::Index(_));
        let depth = path.steps().iter().position(is_index).unwrap_or(usize::MAX);

        let sides = subject.instance().zip(subject.state());
        sides.is_some_and(|(instance, state)| {
            self.differs_from(state, instance, &path.prefix(depth))
        })
    }

    /// The same for a data source: the first argument that does not give the stored one.
    pub fn edited_argument(&self, data: &Instance, state: &Value) -> Option<Str> {
        let mut names = data.value.entries().map(|(name, _)| name);
        let edited =
            names.find(|name| self.differs_from(state, data, &Path::attr(Str::clone(name))));

        edited.cloned()
    }

    fn differs_from(&self, state: &Value, instance: &Instance, path: &Path) -> bool {
        let Some(attribute) = path.root().filter(|name| state.get(name).is_some()) else {
            return false;
        };

        let earlier = self
            .applied
            .trace(&instance.address)
            .map(|traced| traced.value());
        let Some(wanted) = earlier.as_ref().and_then(|earlier| earlier.at(path)) else {
            return false;
        };

        // A call that is new in every run has a finding of its own.
        let is_unstable = unstable_function(wanted).is_some();
        let is_block = instance.resource.block.body.attribute(attribute).is_none();
        !is_unstable && !agrees(wanted, state.at(path).unwrap_or(&Value::Null), is_block)
    }

    pub fn place_of_call(
        &self,
        address: &Address,
        path: &Path,
        function: &str,
    ) -> Option<Location> {
        let mut place = None;
        self.tracer.trace(address)?.each_hop(path, &mut |origin| {
            if matches!(&origin.hop, Hop::Call(name) if &**name == function) {
                place = place
                    .take()
                    .or(origin.span.as_ref().map(|span| span.location()));
            }
        });

        place
    }
}

impl Fed {
    /// Whether the state is what the configuration gave then, so that nothing but the sources has changed.
    pub fn is_all(&self, state: Option<&Value>, schema: Option<&Schema>) -> bool {
        let Some(state) = state else {
            return false;
        };

        let earlier = conform(&self.earlier, Some(state), schema);
        let document = earlier.as_document();
        earlier == *state || (document.is_some() && document == state.as_document())
    }
}

impl Pass<'_> {
    /// A data source behind the value at `path` that has new arguments or a new result. It has no finding of its own, so
    /// its change would be lost if that value passed for a mere consequence of something else.
    pub(super) fn changed_data(&self, address: &Address, path: &Path) -> Option<Address> {
        let has_changed =
            |data: &Address| self.edited_data.contains(data) || !self.objects.is_postponed(data);
        let mut sources = self.feeders.sources(address, path).into_iter();

        sources.find(|source| source.is_data() && has_changed(source))
    }

    /// Notes why a data source has another result than the stored one, if it has.
    pub(super) fn visit_result(&mut self, data: &Instance) {
        let address = &data.address;
        if !self.feeders.moved.contains(address) {
            return;
        }

        let link = match self.changed_argument(data) {
            None => Link::NewResult,
            Some(name) => {
                let path = Path::attr(name.clone());
                match self.feeders.fed(address, &path) {
                    Some(fed) => Link::Reads(name, fed.sources),
                    None => Link::Edited(name, Some(data.resource.span_of(&path).location())),
                }
            }
        };

        let is_edited = match &link {
            Link::Reads(_, sources) => sources.iter().all(|source| self.has_really_changed(source)),
            other => matches!(other, Link::Edited(..)),
        };
        if is_edited {
            self.edited_data.insert(address.clone());
        }

        let root = link.next().and_then(|other| self.root_of(other));
        self.data_roots
            .extend(root.map(|root| (address.clone(), root)));
        self.cascades.links.insert(address.clone(), link);
    }

    /// A result repeats its arguments. Those that a provider may also fill in count only if they are written.
    fn changed_argument(&self, data: &Instance) -> Option<Str> {
        let known = self.objects.get(&data.address)?;
        let stored = self.objects.inputs.state.object_for(&data.address);

        let is_argument = |name: &str| {
            let declared = known.schema.and_then(|schema| schema.member(name));
            let is_written = data.value.get(name).is_some_and(|value| !value.is_null());
            is_written || (stored.is_some() && declared.is_some_and(|member| !member.computed))
        };

        let is_changed = |(name, value): &(&Str, &Value)| {
            stored.and_then(|stored| stored.attributes.get(name)) != Some(value)
                && is_argument(name)
        };

        known
            .value
            .entries()
            .find(is_changed)
            .map(|(name, _)| name.clone())
    }

    /// Whether `address` has changed by an edit or by drift, and not in a way that may happen again by itself.
    pub(super) fn has_really_changed(&self, address: &Address) -> bool {
        if address.is_data() {
            return self.edited_data.contains(address);
        }

        let is_decided = |finding: &Finding| {
            matches!(finding.verdict, Verdict::Pending | Verdict::Drift)
                && finding.undecided.is_none()
        };

        let root = self.root_of(address).map(|root| &self.cases[root]);
        root.is_some_and(|root| root.findings.iter().all(is_decided))
    }
}
