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
            Value::Array(items) => items
                .iter()
                .for_each(|item| gather(item, hasher, loose, found)),
            Value::Object(entries) => {
                let set = entries.iter().filter(|(_, entry)| !entry.is_blank());
                set.for_each(|(name, entry)| {
                    gather(entry, &with(&|hasher| name.hash(hasher)), loose, found)
                });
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

        // Full names that differ in one part may be two spellings, which only a pair can show.
        fn stem(value: &Value) -> Option<&str> {
            Some(value.as_str()?.rsplit_once('/')?.0)
        }

        let loose = items
            .iter()
            .zip(&pairing.partners)
            .filter(|(_, partner)| partner.is_none())
            .map(|(item, _)| stem(item));

        let free = rows
            .iter()
            .zip(&pairing.taken)
            .filter(|(_, taken)| !**taken)
            .map(|(row, _)| stem(row[0]));

        let are_namesakes = loose.clone().all(|stem| stem.is_some()) && loose.eq(free);
        if positional || is_lone_block || are_namesakes {
            let free = (0..rows.len()).filter(|row| !pairing.taken[*row]);
            pairing
                .partners
                .iter_mut()
                .filter(|partner| partner.is_none())
                .zip(free)
                .for_each(|(partner, row)| *partner = Some(row));
        }
    }

    pairing.partners
}

impl Pairing {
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
            elements.iter().for_each(|element| {
                by_content
                    .entry(traits(element, false))
                    .or_default()
                    .push_back(row)
            });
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

            all.iter()
                .for_each(|one| sharers.entry(*one).or_default().push(row));
            of_row.insert(row, all);
        }

        let mut candidates = Vec::new();
        for (index, item) in items
            .iter()
            .enumerate()
            .filter(|(index, _)| self.partners[*index].is_none())
        {
            let own = traits(item, true);
            let lists = || own.iter().filter_map(|one| sharers.get(one));
            let rarest = lists().map(Vec::len).min().unwrap_or_default();
            let near: HashSet<usize> = lists()
                .filter(|rows| rows.len() <= MAX_SHARERS.max(rarest))
                .flatten()
                .copied()
                .collect();

            let mut scored: Vec<_> = near
                .into_iter()
                .filter_map(|row| {
                    let theirs = &of_row[&row];
                    let shared = own.iter().filter(|one| theirs.contains(one)).count();
                    (2 * shared >= own.len().min(theirs.len())).then_some((
                        own.len() - shared,
                        theirs.len(),
                        index,
                        row,
                    ))
                })
                .collect();

            scored.sort_unstable();
            candidates.extend(scored.into_iter().take(MAX_SHARERS));
        }

        candidates.sort_unstable();
        for (.., index, row) in candidates {
            self.join(index, row);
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
