//! Tries many edits in one evaluation of the configuration, and tells their effects apart.
//!
//! References say which resource blocks an edit can reach. Edits that share no block are independent. Where many
//! share one, as the entries of a map do, each object's change goes to the edit that was proposed for it. A batch
//! whose result cannot be divided in this way is tried again in two parts.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};

use super::patch::Taken;
use super::proof::{Reached, Target};
use super::rejection::Rejection;
use super::{Case, Draft, Patch, Trials};
use crate::config::BlockId;

/// Up to so many edits of one block are tried apart, which is exact.
const FEW: usize = 8;

/// An edit that awaits its trial.
pub struct Candidate<'a> {
    pub draft: &'a Draft,
    /// The findings that it was proposed for.
    pub targets: &'a [Target],
    pub blocks: BTreeSet<BlockId>,
    /// Nothing outside those blocks reads it, so it is unlikely to be what spoils a batch.
    pub is_contained: bool,
}

/// `None` if there was no evaluation left for it.
pub type Trial = Option<Result<Vec<Reached>, Rejection>>;

/// Positions among the candidates.
type Group = Vec<usize>;

#[derive(Default)]
struct Batch {
    members: Group,
    edits: Taken,
    blocks: HashSet<BlockId>,
    targets: HashSet<Target>,
    follows_references: bool,
}

impl Batch {
    /// `crowds` says how many candidates reach each block.
    fn fits(&self, candidate: &Candidate, crowds: &HashMap<BlockId, usize>) -> bool {
        let has_rival = |block: &BlockId| crowds[block] <= FEW && self.blocks.contains(block);
        let is_claimed = |target: &Target| self.targets.contains(target);

        self.follows_references == candidate.draft.intent.follows_references()
            && !candidate.blocks.iter().any(has_rival)
            && !candidate.targets.iter().any(is_claimed)
            && self.edits.has_room_for(&candidate.draft.edits)
    }

    fn add(&mut self, position: usize, candidate: &Candidate) {
        self.members.push(position);
        self.edits.add(&candidate.draft.edits);
        self.blocks.extend(&candidate.blocks);
        self.targets.extend(candidate.targets);
    }
}

/// Takes at most `evaluations` to form the batches, and as many again to find what spoils them.
pub fn try_all(
    candidates: &[Candidate],
    cases: &[Case],
    trials: &dyn Trials,
    evaluations: usize,
) -> Vec<Trial> {
    let mut results: Vec<Trial> = candidates.iter().map(|_| None).collect();
    let mut groups: VecDeque<Group> = batches(candidates, evaluations).into();
    let mut retries = evaluations;

    while let Some(group) = groups.pop_front() {
        let edits = group
            .iter()
            .flat_map(|member| &candidates[*member].draft.edits);

        let intent = &candidates[group[0]].draft.intent;
        let result = Patch::new(edits.cloned().collect())
            .and_then(|patch| trials.recompare(&patch, intent, group.len() == 1));

        if let [only] = group[..] {
            results[only] = Some(result);
            continue;
        }

        let unclear = match result {
            Ok(reached) => {
                let mut shares = Shares::new(candidates, &group, cases);
                for object in reached {
                    shares.assign(object);
                }

                shares.hand_out(&group, &mut results)
            }
            Err(reason) => {
                let together = Rejection::Together(group.len(), Box::new(reason));
                for &member in &group {
                    results[member] = Some(Err(together.clone()));
                }

                group
            }
        };

        if !unclear.is_empty() && retries >= 2 {
            retries -= 2;
            let parts = split(candidates, unclear);
            groups.extend(parts.into_iter().filter(|part| !part.is_empty()));
        }
    }

    results
}

/// Puts each candidate into the first batch that it fits. One that fits none of the `most` is left out.
fn batches(candidates: &[Candidate], most: usize) -> Vec<Group> {
    let mut crowds: HashMap<BlockId, usize> = HashMap::new();
    for block in candidates.iter().flat_map(|candidate| &candidate.blocks) {
        *crowds.entry(*block).or_default() += 1;
    }

    let mut batches: Vec<Batch> = Vec::new();
    for (position, candidate) in candidates.iter().enumerate() {
        let fitting = batches
            .iter_mut()
            .find(|batch| batch.fits(candidate, &crowds));

        if let Some(batch) = fitting {
            batch.add(position, candidate);
        } else if batches.len() < most {
            let mut batch = Batch {
                follows_references: candidate.draft.intent.follows_references(),
                ..Batch::default()
            };
            batch.add(position, candidate);
            batches.push(batch);
        }
    }

    batches.into_iter().map(|batch| batch.members).collect()
}

/// Sets the likely culprits apart, or else halves the group.
fn split(candidates: &[Candidate], group: Group) -> [Group; 2] {
    let (contained, suspects): (Group, Group) = group
        .iter()
        .partition(|member| candidates[**member].is_contained);

    if !contained.is_empty() && !suspects.is_empty() {
        return [contained, suspects];
    }

    let (first, second) = group.split_at(group.len() / 2);
    [first.to_vec(), second.to_vec()]
}

/// The result of one batch, divided among its members.
struct Shares<'a> {
    candidates: &'a [Candidate<'a>],
    cases: &'a [Case],
    by_block: HashMap<BlockId, Group>,
    /// For each case: its findings that a member was proposed for, and that member.
    claims: HashMap<usize, HashMap<usize, usize>>,
    shares: HashMap<usize, Vec<Reached>>,
    /// The blocks with a change that cannot be given to one member.
    unclear: HashSet<BlockId>,
    /// Something changed where no member was expected to reach.
    has_stray: bool,
}

impl<'a> Shares<'a> {
    fn new(candidates: &'a [Candidate<'a>], group: &[usize], cases: &'a [Case]) -> Self {
        let mut by_block: HashMap<BlockId, Group> = HashMap::new();
        let mut claims: HashMap<usize, HashMap<usize, usize>> = HashMap::new();

        for &member in group {
            for block in &candidates[member].blocks {
                by_block.entry(*block).or_default().push(member);
            }

            for target in candidates[member].targets {
                claims
                    .entry(target.case)
                    .or_default()
                    .insert(target.finding, member);
            }
        }

        Self {
            candidates,
            cases,
            by_block,
            claims,
            shares: HashMap::new(),
            unclear: HashSet::new(),
            has_stray: false,
        }
    }

    fn assign(&mut self, reached: Reached) {
        let Some(block) = self.cases[reached.case].block() else {
            self.has_stray = true;
            return;
        };
        let Some(members) = self.by_block.get(&block) else {
            self.has_stray = true;
            return;
        };

        let shares = match members[..] {
            [only] => Some(vec![(only, reached)]),
            _ => self.by_claims(reached),
        };

        let Some(shares) = shares else {
            self.unclear.insert(block);
            return;
        };

        for (member, share) in shares {
            self.shares.entry(member).or_default().push(share);
        }
    }

    /// `None` unless the members that were proposed for this object explain all that has changed in it.
    fn by_claims(&self, reached: Reached) -> Option<Vec<(usize, Reached)>> {
        let claims = self.claims.get(&reached.case)?;
        let findings = &self.cases[reached.case].findings;
        let members: BTreeSet<usize> = claims.values().copied().collect();

        let claimed = claims
            .keys()
            .filter_map(|finding| findings[*finding].path().root());

        let touched = members
            .iter()
            .flat_map(|member| &self.candidates[*member].draft.intent.touches);
        let explained: HashSet<_> = claimed.chain(touched).collect();
        let mut changed = reached.attributes.iter().chain(&reached.brought_to_live);
        if !changed.all(|name| explained.contains(name)) {
            return None;
        }

        if members.len() == 1 {
            return Some(vec![(*members.first()?, reached)]);
        }

        if !reached.added.is_empty() || reached.rejection.is_some() {
            return None;
        }

        let mut ended: HashMap<usize, Vec<usize>> = HashMap::new();
        for finding in &reached.ended {
            let member = *claims.get(finding)?;
            ended.entry(member).or_default().push(*finding);
        }

        let share = |member: usize| {
            let own = Reached {
                ended: ended.remove(&member).unwrap_or_default(),
                replanned: reached.replanned,
                ..Reached::new(reached.case)
            };

            (member, own)
        };

        Some(members.into_iter().map(share).collect())
    }

    /// Gives the members whose share is clear their result, and returns the others.
    fn hand_out(mut self, group: &[usize], results: &mut [Trial]) -> Group {
        let mut unclear = Group::new();

        for &member in group {
            let blocks = &self.candidates[member].blocks;
            if self.has_stray || blocks.iter().any(|block| self.unclear.contains(block)) {
                results[member] = None;
                unclear.push(member);
            } else {
                results[member] = Some(Ok(self.shares.remove(&member).unwrap_or_default()));
            }
        }

        unclear
    }
}
