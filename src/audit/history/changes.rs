//! The scalars that a commit or a state version brings to an object. Where the two meet, that version is a witness.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::Present;
use super::commits::{Commits, Evaluated, Was};
use crate::diagnose::texts;
use crate::model::{Address, Str, Value};
use crate::state::Stored;

/// A scalar that is new in an object, with the top-level attribute that holds it.
type Novelty = (Str, Str);

/// What one state version changed in an object that was there before.
///
/// A new object does not count, since an import adds one too.
pub struct Change {
    pub object: Arc<Stored>,
    novelties: Vec<Novelty>,
}

/// The age of the commit that brought each scalar to an object. Of several, the oldest counts.
#[derive(Default)]
pub struct Edits(HashMap<Address, HashMap<Novelty, usize>>);

fn novelties(before: &Value, after: &Value) -> Vec<Novelty> {
    let mut found = Vec::new();
    for (name, value) in after.entries() {
        let earlier = before.get(name).unwrap_or(&Value::Null);
        if earlier == value || !earlier.unknowns().is_empty() {
            continue;
        }

        let had = texts(earlier);
        let new = texts(value).into_iter().filter(|text| !had.contains(text));
        found.extend(new.map(|text| (name.clone(), text)));
    }

    found
}

pub fn changes(
    before: &HashMap<Address, Arc<Stored>>,
    after: &HashMap<Address, Arc<Stored>>,
) -> Vec<Change> {
    let change = |(address, object): (&Address, &Arc<Stored>)| {
        let novelties = novelties(&before.get(address)?.attributes, &object.attributes);

        (address.is_managed() && !novelties.is_empty()).then(|| Change {
            object: object.clone(),
            novelties,
        })
    };

    let mut changes: Vec<Change> = after.iter().filter_map(change).collect();
    changes.sort_by(|a, b| a.object.address.cmp(&b.object.address));
    changes
}

impl Edits {
    /// Those of the commits up to the age `oldest`.
    pub fn up_to(oldest: usize, commits: &Commits, present: Present) -> Self {
        let value = |commit: &Evaluated, address: &Address| match commit.was(address) {
            Was::Same => Some(present.instance(address)?.value.clone()),
            Was::Other(instance) => Some(instance.value.clone()),
            Was::Absent | Was::Unknown => None,
        };

        let mut edits = Self::default();
        for age in 0..=oldest {
            let Some((commit, parent)) = commits.at(age).zip(commits.at(age + 1)) else {
                break;
            };

            let addresses: HashSet<&Address> =
                commit.departing().chain(parent.departing()).collect();

            for address in addresses {
                let sides = value(&parent, address).zip(value(&commit, address));
                let Some((before, after)) = sides else {
                    continue;
                };

                let of_object = edits.0.entry(address.clone()).or_default();
                of_object.extend(novelties(&before, &after).into_iter().map(|new| (new, age)));
            }
        }

        edits
    }

    /// The age of the latest commit whose edit is in `change`.
    pub fn commit_in(&self, change: &Change) -> Option<usize> {
        let edited = self.0.get(&change.object.address)?;
        let ages = change.novelties.iter().filter_map(|new| edited.get(new));

        ages.min().copied()
    }
}
