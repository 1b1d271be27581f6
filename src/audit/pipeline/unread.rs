//! The data sources whose stored results stand in, and the objects that rest on those.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use crate::audit::Audit;
use crate::config::{Instance, NodeId};
use crate::diagnose::Unchecked;
use crate::live::{Failure, Unread};
use crate::model::{Action, Address, Value};

impl Audit {
    pub(super) fn note_unread(&mut self) {
        // Terraform has read them all for its plan.
        if self.inputs().plan.is_none() {
            self.unread = self.find_unread();
        }

        // Without providers nothing is read, and saying so of each object would tell nothing.
        if self.inputs().runs_providers() && !self.unread.is_empty() {
            self.mark_readers();
        }

        self.mark_readers_of_old_files();
    }

    /// A file that a data source makes anew is kept out of the directory, where a provider that plans would look for it.
    fn mark_readers_of_old_files(&mut self) {
        let inputs = &self.objects.inputs;
        let root = &inputs.directory.workdir.root;
        let stand_in = |value: &Value| inputs.fetchers.stand_in(&root.join(value.as_str()?));

        let mut renewed: HashMap<PathBuf, &Address> = HashMap::new();
        for data in &self.evaluation.instances {
            let stored = inputs
                .state
                .object_for(&data.address)
                .map(|stored| &stored.attributes);
            if let Some(Ok(result)) = self.objects.plans.answers.get(&data.address)
                && stored != Some(&result.after)
            {
                let files = data
                    .value
                    .entries()
                    .filter_map(|(_, value)| stand_in(value));
                renewed.extend(files.map(|file| (file, &data.address)));
            }
        }

        if renewed.is_empty() {
            return;
        }

        for case in self
            .cases
            .iter_mut()
            .filter(|case| case.action() == Action::NoOp)
        {
            let Some(instance) = case
                .subject
                .instance()
                .filter(|_| case.subject.has_service())
            else {
                continue;
            };

            let mut files = instance
                .value
                .entries()
                .filter_map(|(_, value)| stand_in(value));
            if let Some(data) = files.find_map(|file| renewed.get(&file)) {
                case.unchecked
                    .push(Unchecked::OldFile(Address::clone(data)));
            }
        }
    }

    fn find_unread(&self) -> BTreeMap<Address, Unread> {
        let graph = self.config.graph();
        let subjects = self.cases.iter().map(|case| &case.subject);
        let wanted = self
            .inputs()
            .is_targeted
            .then(|| super::upstream_of(subjects, graph));

        let is_wanted = |instance: &&Instance| match &wanted {
            Some(wanted) => graph
                .block_of(&instance.address)
                .is_some_and(|block| wanted.contains(&block)),
            None => true,
        };

        let data_sources = self.evaluation.instances.iter();
        data_sources
            .filter(|instance| instance.address.is_data())
            .filter(is_wanted)
            .filter_map(|instance| Some((instance.address.clone(), self.why_unread(instance)?)))
            .collect()
    }

    fn why_unread(&self, instance: &Instance) -> Option<Unread> {
        let plans = &self.objects.plans;
        if plans.answers.contains_key(&instance.address) {
            return None;
        }

        let inputs = self.inputs();
        let source = &instance.provider.source;
        let obstacle = inputs
            .sources
            .obstacle(source, inputs.fetchers.has_provider(source));
        let tried = plans.unread.get(&instance.address).cloned();

        Some(
            obstacle
                .or(tried)
                .unwrap_or(Unread::Failed(Failure::Cancelled)),
        )
    }

    fn mark_readers(&mut self) {
        let graph = self.config.graph();

        let mut by_block: BTreeMap<NodeId, &Address> = BTreeMap::new();
        for address in self.unread.keys() {
            if let Some(block) = graph.block_of(address) {
                by_block.entry(block).or_insert(address);
            }
        }

        let mut resting: HashMap<NodeId, &Address> = HashMap::new();
        for (block, address) in by_block {
            for reader in graph.readers([block]) {
                resting.entry(reader).or_insert(address);
            }
        }

        for case in &mut self.cases {
            let block = graph.block_of(&case.subject.address);
            if let Some(data) = block.and_then(|block| resting.get(&block)) {
                case.unchecked
                    .push(Unchecked::RestsOnStored(Address::clone(data)));
            }
        }
    }
}
