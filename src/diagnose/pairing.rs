//! Pairs the elements of two arrays by what they hold, not by where they stand.

use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::model::Value;

/// A trait that more elements than this share says little, and looking at them all would take quadratic time.
const MAX_SHARERS: usize = 64;

/// A hash for each value that is set within an element, together with the names that lead to it.
fn traits(element: &Value, loose: bool) -> Vec<u64> {
    fn gather(value: &Value, hasher: &DefaultHasher, loose: bool, found: &mut Vec<u64>) {
        let with = |part: &dyn Fn(&mut DefaultHasher)| {
            let mut hasher = hasher.clone();
            part(&mut hasher);
            hasher
        };

        match value {
            Value::Array(items) => {
                for item in items.iter() {
                    gather(item, hasher, loose, found);
                }
            }
            Value::Object(entries) => {
                for (name, entry) in entries.iter().filter(|(_, entry)| !entry.is_blank()) {
                    gather(entry, &with(&|hasher| name.hash(hasher)), loose, found);
                }
            }
            Value::String(text) if loose => {
                let plain = text
                    .trim()
                    .trim_end_matches(['.', '/'])
                    .trim_end_matches("/32");

                // A short name finds its ARN or link.
                let name = plain
                    .rsplit(['/', ':'])
                    .next()
                    .filter(|name| name.contains(char::is_alphabetic));

                let plain = name.unwrap_or(plain).to_lowercase();
                found.push(with(&|hasher| plain.hash(hasher)).finish());
            }
            other => found.push(with(&|hasher| other.hash(hasher)).finish()),
        }
    }

    let mut found = Vec::new();
    gather(element, &DefaultHasher::new(), loose, &mut found);
    found.sort_unstable();
    found
}

/// An item and a row that may belong together. The closest sort first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    /// How many of the item's traits the row lacks.
    unshared: usize,
    row_traits: usize,
    item: usize,
    row: usize,
}

struct Pairing {
    partners: Vec<Option<usize>>,
    taken: Vec<bool>,
}

/// For each of `items`, the index of the row that it belongs in. A row is the elements already paired with each other.
/// If `positional`, what is left over is paired in order, as suits a list.
pub fn pair(rows: &[Vec<&Value>], items: &[Value], positional: bool) -> Vec<Option<usize>> {
    let mut pairing = Pairing {
        partners: vec![None; items.len()],
        taken: vec![false; rows.len()],
    };

    pairing.equal(rows, items);
    if pairing.partners.contains(&None) && pairing.taken.contains(&false) {
        pairing.similar(rows, items);

        // A lone block is the same block whatever it holds. A lone member of a set of strings is not.
        let is_lone_block = matches!((rows, items), ([_], [Value::Object(_)]));

        if positional || is_lone_block || pairing.leftovers_are_namesakes(rows, items) {
            pairing.in_order();
        }
    }

    pairing.partners
}

impl Pairing {
    fn free_rows(&self) -> impl Iterator<Item = usize> {
        (0..self.taken.len()).filter(|row| !self.taken[*row])
    }

    fn unpaired_items(&self) -> impl Iterator<Item = usize> {
        (0..self.partners.len()).filter(|item| self.partners[*item].is_none())
    }

    /// Full names that differ in one part may be two spellings, which only a pair can show.
    fn leftovers_are_namesakes(&self, rows: &[Vec<&Value>], items: &[Value]) -> bool {
        fn stem(value: &Value) -> Option<&str> {
            Some(value.as_str()?.rsplit_once('/')?.0)
        }

        let of_items = || self.unpaired_items().map(|item| stem(&items[item]));
        let of_rows = self.free_rows().map(|row| stem(rows[row][0]));
        of_items().all(|stem| stem.is_some()) && of_items().eq(of_rows)
    }

    fn in_order(&mut self) {
        let pairs: Vec<_> = self.unpaired_items().zip(self.free_rows()).collect();
        for (item, row) in pairs {
            self.join(item, row);
        }
    }

    fn join(&mut self, item: usize, row: usize) -> bool {
        let is_free = self.partners[item].is_none() && !self.taken[row];
        if is_free {
            self.partners[item] = Some(row);
            self.taken[row] = true;
        }

        is_free
    }

    fn equal(&mut self, rows: &[Vec<&Value>], items: &[Value]) {
        let mut by_content: HashMap<Vec<u64>, VecDeque<usize>> = HashMap::new();
        for (row, elements) in rows.iter().enumerate() {
            for element in elements {
                let content = traits(element, false);
                by_content.entry(content).or_default().push_back(row);
            }
        }

        for (index, item) in items.iter().enumerate() {
            let Some(candidates) = by_content.get_mut(&traits(item, false)) else {
                continue;
            };

            while candidates
                .pop_front()
                .is_some_and(|row| !self.join(index, row))
            {}
        }
    }

    /// Pairs elements of which the smaller shares at least half of its traits, the closest first.
    fn similar(&mut self, rows: &[Vec<&Value>], items: &[Value]) {
        let mut sharers: HashMap<u64, Vec<usize>> = HashMap::new();
        let mut of_row: HashMap<usize, HashSet<u64>> = HashMap::new();
        for (row, elements) in rows.iter().enumerate().filter(|(row, _)| !self.taken[*row]) {
            let all: HashSet<u64> = elements
                .iter()
                .flat_map(|element| traits(element, true))
                .collect();

            for one in &all {
                sharers.entry(*one).or_default().push(row);
            }

            of_row.insert(row, all);
        }

        let mut candidates = Vec::new();
        for item in self.unpaired_items() {
            let own = traits(&items[item], true);
            let lists = || own.iter().filter_map(|one| sharers.get(one));
            let rarest = lists().map(Vec::len).min().unwrap_or_default();
            let near: HashSet<usize> = lists()
                .filter(|rows| rows.len() <= MAX_SHARERS.max(rarest))
                .flatten()
                .copied()
                .collect();

            let mut scored = Vec::new();
            for row in near {
                let theirs = &of_row[&row];
                let shared = own.iter().filter(|one| theirs.contains(one)).count();
                if 2 * shared >= own.len().min(theirs.len()) {
                    scored.push(Candidate {
                        unshared: own.len() - shared,
                        row_traits: theirs.len(),
                        item,
                        row,
                    });
                }
            }

            scored.sort_unstable();
            candidates.extend(scored.into_iter().take(MAX_SHARERS));
        }

        candidates.sort_unstable();
        for Candidate { item, row, .. } in candidates {
            self.join(item, row);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn partners(rows: serde_json::Value, items: serde_json::Value) -> Vec<Option<usize>> {
        let rows = Value::from(rows);
        let items = Value::from(items);
        pair(
            &rows.items().iter().map(|row| vec![row]).collect::<Vec<_>>(),
            items.items(),
            false,
        )
    }

    #[test]
    fn elements_find_their_partner_wherever_it_stands() {
        let live = json!([{"role": "OWNER", "user": "a@x", "group": ""}, {"role": "READER", "user": "b@x", "group": ""}]);
        let config =
            json!([{"role": "READER", "user": "B@x"}, {"role": "roles/owner", "user": "a@x"}]);
        assert_eq!(partners(live, config), [Some(1), Some(0)]);
    }

    #[test]
    fn an_equal_element_beats_a_similar_one() {
        assert_eq!(
            partners(json!(["admin"]), json!(["Admin", "admin"])),
            [None, Some(0)]
        );
    }

    #[test]
    fn unrelated_members_of_a_set_stay_apart() {
        assert_eq!(partners(json!(["a"]), json!(["b"])), [None]);
    }
}
