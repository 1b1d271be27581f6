//! The members of an object, in the order of their names.

use std::cell::RefCell;
use std::cmp::Ordering;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use super::{Str, Value};

/// The objects of one type have the same names, which would otherwise take more room than their values.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Entries<V = Value> {
    names: Arc<[Str]>,
    values: Box<[V]>,
}

/// A recent list that equals `names`, if there is one.
fn shared<K: AsRef<str> + Into<Str>>(names: Vec<K>) -> Arc<[Str]> {
    const SLOTS: usize = 1024;
    thread_local!(static RECENT: RefCell<Vec<Arc<[Str]>>> = RefCell::new(vec![Arc::default(); SLOTS]));

    let ends = [names.first(), names.last()].map(|name| name.map(K::as_ref));
    let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one((names.len(), ends));
    let slot = hash as usize % SLOTS;

    RECENT.with_borrow_mut(|recent| {
        let remembered = recent[slot].iter().map(|name| &**name);
        if !remembered.eq(names.iter().map(K::as_ref)) {
            recent[slot] = names.into_iter().map(Into::into).collect();
        }

        recent[slot].clone()
    })
}

/// Of two members with one name, the later stays.
impl<K: AsRef<str> + Into<Str>, V> FromIterator<(K, V)> for Entries<V> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(members: I) -> Self {
        let mut members = Vec::from_iter(members);
        if !members.is_sorted_by(|a, b| a.0.as_ref() < b.0.as_ref()) {
            members.reverse();
            members.sort_by(|a, b| a.0.as_ref().cmp(b.0.as_ref()));
            members.dedup_by(|a, b| a.0.as_ref() == b.0.as_ref());
        }

        let mut names = Vec::with_capacity(members.len());
        let mut values = Vec::with_capacity(members.len());
        for (name, value) in members {
            names.push(name);
            values.push(value);
        }

        Self {
            names: shared(names),
            values: values.into(),
        }
    }
}

impl<V> Entries<V> {
    pub fn get(&self, name: &str) -> Option<&V> {
        // Lengths tell most names apart, so a short list is quicker to scan.
        let index = match self.names.len() {
            ..32 => self.names.iter().position(|own| **own == *name),
            _ => self.names.binary_search_by(|own| (**own).cmp(name)).ok(),
        };

        index.map(|index| &self.values[index])
    }

    pub fn contains_key(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub fn len(&self) -> usize {
        self.values.len()
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub fn keys(&self) -> std::slice::Iter<'_, Str> {
        self.names.iter()
    }

    pub fn values(&self) -> std::slice::Iter<'_, V> {
        self.values.iter()
    }

    pub fn iter(&self) -> <&Self as IntoIterator>::IntoIter {
        self.keys().zip(self.values())
    }
}

impl<'a, V> IntoIterator for &'a Entries<V> {
    type Item = (&'a Str, &'a V);
    type IntoIter = std::iter::Zip<std::slice::Iter<'a, Str>, std::slice::Iter<'a, V>>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl Ord for Entries {
    fn cmp(&self, other: &Self) -> Ordering {
        self.iter().cmp(other)
    }
}

impl PartialOrd for Entries {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn members_are_sorted_the_later_of_two_stays_and_like_objects_share_their_names() {
        let [a, b, c]: [Entries<u8>; 3] = ["b", "b", "B"].map(|middle| {
            [("c", 1), ("A", 2), (middle, 3), ("c", 4)]
                .into_iter()
                .collect()
        });

        assert_eq!(
            Vec::from_iter(a.iter().map(|(name, value)| (&**name, *value))),
            [("A", 2), ("b", 3), ("c", 4)]
        );

        assert!(Arc::ptr_eq(&a.names, &b.names) && c.get("b").is_none() && c.get("B") == Some(&3));
    }
}
