//! Turns drafts into fixes: tries each, accounts for its readers, and takes the best of those for one finding.

use std::collections::{HashMap, HashSet, VecDeque};
use std::rc::Rc;
use std::sync::Arc;

use super::batch::{self, Candidate};
use super::preview::{Preview, Previewer};
use super::proof::{self, Effect, Outcome, Reached, Target};
use super::readership::{Places, Readership};
use super::rejection::Rejection;
use super::{Basis, Budget, Case, Draft, Edit, Fix, Intent, Proof, Proposal, Proposer, Safety};

/// How many of the latest fixes and drafts are kept for the next instance to share.
const REMEMBERED: usize = 16;

/// Findings that each have ways to one fix, the best first.
#[derive(Default)]
pub struct Requests {
    all: Vec<Request>,
    /// The edits of their first drafts, if those are limited.
    distinct: HashSet<Vec<Edit>>,
    long_line_bytes: usize,
}

struct Request {
    target: Target,
    drafts: Rc<[Draft]>,
}

/// One set of edits, and all the findings that it is offered for.
struct Offer<'d> {
    draft: &'d Draft,
    targets: Vec<Target>,
}

/// From the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    AsDrafted,
    /// It holds, but is not as safe as it was drafted, or not ours to make.
    Demoted,
    Rejected,
}

#[derive(Clone)]
struct Ranked {
    rank: Rank,
    fix: Arc<Fix>,
}

/// What came of an [`Offer`], which is tried once for all its findings.
struct Tried {
    preview: Preview,
    proposal: Option<Arc<Proposal>>,
    /// With a sentence on the readers that are not accounted for.
    outcome: Result<(Outcome, Option<String>), Rejection>,
}

pub struct Prover<'w, 'a> {
    proposer: &'w Proposer<'a>,
    faulty: Places,
    previewer: Previewer<'a>,
    recent: VecDeque<Arc<Fix>>,
    /// The findings that have an edit for which the budget had no room.
    pub unproved: HashSet<Target>,
    /// The findings that an edit ends, although it was drafted for others.
    pub also_ended: HashMap<Target, Arc<Fix>>,
}

impl Requests {
    pub fn is_full(&self, budget: Budget) -> bool {
        let is_spent =
            |limit: Option<usize>, spent: usize| limit.is_some_and(|limit| spent >= limit);
        is_spent(budget.edits, self.distinct.len())
            || is_spent(budget.long_line_bytes, self.long_line_bytes)
    }
}

impl<'w, 'a> Prover<'w, 'a> {
    pub fn new(proposer: &'w Proposer<'a>) -> Self {
        let findings = |case: &'a Case| case.findings.iter().map(move |finding| (case, finding));

        Self {
            proposer,
            faulty: Places::of(proposer.cases.iter().flat_map(findings)),
            previewer: Previewer::new(proposer.redactor),
            recent: VecDeque::new(),
            unproved: HashSet::new(),
            also_ended: HashMap::new(),
        }
    }

    /// Adds `drafts` to `requests`, if the budget has room for them.
    pub fn request(&mut self, requests: &mut Requests, target: Target, drafts: Rc<[Draft]>) {
        let budget = self.proposer.budget;
        let Some(first) = drafts.first() else {
            return;
        };

        let on_long_line = first.edits.iter().find(|edit| edit.is_on_long_line());
        let is_limited = budget.edits.is_some() || on_long_line.is_some();
        if is_limited && !first.edits.is_empty() && !requests.distinct.contains(&first.edits) {
            if requests.is_full(budget) {
                self.unproved.insert(target);
                return;
            }

            requests.distinct.insert(first.edits.clone());
            requests.long_line_bytes += on_long_line.map_or(0, |edit| edit.span.source.text.len());
        }

        let mut recent = requests.all.iter().rev().take(REMEMBERED);
        let shared =
            recent.find(|other| Rc::ptr_eq(&other.drafts, &drafts) || other.drafts == drafts);
        let drafts = shared.map_or(drafts, |other| other.drafts.clone());
        requests.all.push(Request { target, drafts });
    }

    /// For each request, its first draft that holds as drafted, or else the first of those that come nearest.
    pub fn prove(&mut self, requests: Requests) -> Vec<(Target, Arc<Fix>)> {
        let requests = requests.all;
        let mut best: Vec<Option<Ranked>> = vec![None; requests.len()];
        let mut open: Vec<usize> = (0..requests.len()).collect();

        for round in 0.. {
            open.retain(|&index| round < requests[index].drafts.len());
            if open.is_empty() {
                break;
            }

            let drafts: Vec<_> = open
                .iter()
                .map(|&index| (requests[index].target, &requests[index].drafts[round]))
                .collect();

            for (&index, proved) in open.iter().zip(self.prove_each(&drafts)) {
                if let Some(proved) = proved
                    && best[index]
                        .as_ref()
                        .is_none_or(|held| proved.rank < held.rank)
                {
                    best[index] = Some(proved);
                }
            }

            open.retain(|&index| {
                best[index]
                    .as_ref()
                    .is_none_or(|held| held.rank != Rank::AsDrafted)
            });
        }

        requests
            .iter()
            .zip(best)
            .filter_map(|(request, best)| Some((request.target, best?.fix)))
            .collect()
    }

    /// Takes the secrets out of its words. The instances of a block mostly get equal fixes, and then share one.
    pub fn keep(&mut self, mut fix: Fix) -> Arc<Fix> {
        let texts = [&mut fix.title]
            .into_iter()
            .chain(&mut fix.notes)
            .chain(&mut fix.rejected)
            .chain(&mut fix.command);
        for text in texts {
            *text = self.proposer.redactor.secrets.scrub(text);
        }

        let known = self.recent.iter().position(|other| **other == fix);
        let known = known.and_then(|position| self.recent.remove(position));
        let kept = known.unwrap_or_else(|| Arc::new(fix));

        self.recent.push_front(kept.clone());
        self.recent.truncate(REMEMBERED);
        kept
    }

    fn prove_each(&mut self, drafts: &[(Target, &Draft)]) -> Vec<Option<Ranked>> {
        let (offers, offer_of) = distinct_offers(drafts);
        let tried = self.try_each(&offers);

        let mut proved = Vec::with_capacity(drafts.len());
        for (&(target, draft), offer) in drafts.iter().zip(offer_of) {
            let Some(offer) = offer else {
                let fix = self.keep(draft.fix.clone());
                let rank = Rank::AsDrafted;
                proved.push(Some(Ranked { rank, fix }));
                continue;
            };

            let Some(tried) = &tried[offer] else {
                self.unproved.insert(target);
                proved.push(None);
                continue;
            };

            if !is_worth_showing(target, draft, tried) {
                proved.push(None);
                continue;
            }

            let (rank, fix) = self.conclusion(target, draft, tried);
            let fix = self.keep(fix);
            if rank == Rank::AsDrafted && offers[offer].targets[0] == target {
                self.note_others_ended(&offers[offer], tried, &fix);
            }

            proved.push(Some(Ranked { rank, fix }));
        }

        proved
    }

    fn note_others_ended(&mut self, offer: &Offer, tried: &Tried, fix: &Arc<Fix>) {
        let Ok((outcome, _)) = &tried.outcome else {
            return;
        };

        if outcome.settled.len() > offer.targets.len() && !fix.is_choice {
            for target in &outcome.settled {
                self.also_ended.entry(*target).or_insert(fix.clone());
            }
        }
    }

    /// `None` for an offer for which there was no evaluation left.
    fn try_each(&mut self, offers: &[Offer]) -> Vec<Option<Tried>> {
        let cases = self.proposer.cases;
        let trials = self.proposer.trials;

        let mut previews = Vec::with_capacity(offers.len());
        let mut readerships = Vec::with_capacity(offers.len());
        let mut candidates = Vec::new();
        for Offer { draft, targets } in offers {
            let preview = self.preview(&draft.edits);
            let readership = match &preview {
                Ok(_) => Readership::of(draft, targets, cases, &self.faulty, trials),
                Err(reason) => Err(reason.clone()),
            };

            if let Ok(readership) = &readership {
                candidates.push(candidate(cases, draft, targets, readership));
            }
            previews.push(preview.ok());
            readerships.push(readership);
        }

        let evaluations = self.proposer.budget.evaluations;
        let mut results = batch::try_all(&candidates, cases, trials, evaluations).into_iter();

        let mut all = Vec::with_capacity(offers.len());
        for ((offer, preview), readership) in offers.iter().zip(previews).zip(readerships) {
            let draft = offer.draft;
            let outcome = match readership {
                Err(reason) => Err(reason),
                Ok(readership) => {
                    let Some(reached) = results.next().flatten() else {
                        all.push(None);
                        continue;
                    };
                    reached.and_then(|reached| judge(cases, &reached, &draft.intent, &readership))
                }
            };

            let proposal = preview
                .is_some()
                .then(|| Proposal::new(draft.edits.clone()));
            all.push(Some(Tried {
                preview: preview.unwrap_or_default(),
                proposal: proposal.map(Arc::new),
                outcome,
            }));
        }

        all
    }

    fn preview(&mut self, edits: &[Edit]) -> Result<Preview, Rejection> {
        let holds_secret = |text: &str| self.proposer.redactor.secrets.scrub(text) != text;
        let adds_secret = |edit: &Edit| holds_secret(&edit.text) && !holds_secret(edit.span.text());
        if edits.iter().any(adds_secret) {
            return Err(Rejection::WritesSecret);
        }

        if self.proposer.budget.long_line_bytes.is_none() && edits.iter().any(Edit::is_on_long_line)
        {
            return Ok(Preview::default());
        }

        self.previewer.preview(edits)
    }

    fn conclusion(&self, target: Target, draft: &Draft, tried: &Tried) -> (Rank, Fix) {
        let mut fix = Fix {
            diff: tried.preview.diff.clone(),
            edits: tried.preview.splices.clone(),
            proposal: tried.proposal.clone(),
            intent: draft.intent.clone(),
            ..draft.fix.clone()
        };

        let is_delayed = draft.intent.effect == Effect::Delayed;
        let mut rank = match &tried.outcome {
            Ok(_) if draft.intent.effect == Effect::Moves => Rank::AsDrafted,
            Ok((outcome, caveat)) if is_delayed || outcome.settled.contains(&target) => {
                fix.settles = outcome.settled.len().max(1);
                fix.proof = outcome.proof;
                fix.reaches = outcome.reached.clone();
                fix.reach_count = outcome.reach_count;
                fix.command =
                    (outcome.proof == Proof::None).then(|| format!("{} apply", self.proposer.tool));
                qualify(&mut fix, draft, caveat.as_deref())
            }
            Ok(_) => reject(&mut fix, &Rejection::Remains),
            Err(reason) => reject(&mut fix, reason),
        };

        if draft.edits.iter().any(|edit| !edit.span.source.editable) {
            fix.safety = Safety::Manual;
            fix = fix.note(
                "The file is a copy that would be overwritten. Make this change in its source.",
            );

            rank = rank.max(Rank::Demoted);
        }

        (rank, fix)
    }
}

fn is_worth_showing(target: Target, draft: &Draft, tried: &Tried) -> bool {
    let is_removal = draft.intent.effect == Effect::TakesApply;

    match (&tried.outcome, draft.basis) {
        (_, Basis::Cause) => true,
        // That a removal takes a new object decides what is recommended in its place.
        (Err(reason), _) => is_removal && matches!(reason, Rejection::Replaces(_)),
        (Ok((outcome, _)), Basis::Search) => outcome.settled.contains(&target),
        (Ok((outcome, _)), Basis::Provider) if is_removal => outcome.cleared.contains(&target),
        (Ok((outcome, _)), Basis::Provider) => {
            outcome.proof == Proof::Replanned && outcome.settled.contains(&target)
        }
    }
}

/// Also, for each of `drafts`, the position of its offer. One without edits has none.
fn distinct_offers<'d>(drafts: &[(Target, &'d Draft)]) -> (Vec<Offer<'d>>, Vec<Option<usize>>) {
    let mut positions: HashMap<(&[Edit], &Intent), usize> = HashMap::new();
    let mut offers: Vec<Offer> = Vec::new();
    let mut offer_of = Vec::with_capacity(drafts.len());

    for &(target, draft) in drafts {
        if draft.edits.is_empty() {
            offer_of.push(None);
            continue;
        }

        let key = (draft.edits.as_slice(), &draft.intent);
        let position = *positions.entry(key).or_insert(offers.len());
        if position == offers.len() {
            offers.push(Offer {
                draft,
                targets: Vec::new(),
            });
        }

        offers[position].targets.push(target);
        offer_of.push(Some(position));
    }

    (offers, offer_of)
}

/// With a sentence on the readers that are not accounted for.
fn judge(
    cases: &[Case],
    reached: &[Reached],
    intent: &Intent,
    readership: &Readership,
) -> Result<(Outcome, Option<String>), Rejection> {
    let outcome = proof::judge(cases, reached, intent)?;
    let ends_at_once = !matches!(intent.effect, Effect::Moves | Effect::Delayed);
    if ends_at_once && outcome.settled.is_empty() {
        return Err(Rejection::Remains);
    }

    let caveat = readership.account(cases, &outcome, intent.effect)?;

    Ok((outcome, caveat))
}

fn candidate<'a>(
    cases: &[Case],
    draft: &'a Draft,
    targets: &'a [Target],
    readership: &Readership,
) -> Candidate<'a> {
    let Intent {
        forgets, partners, ..
    } = &draft.intent;
    let others = forgets
        .union(partners)
        .filter_map(|address| Case::position(cases, address));
    let own = targets.iter().map(|target| target.case).chain(others);

    Candidate {
        draft,
        targets,
        blocks: own
            .filter_map(|case| cases[case].block())
            .chain(readership.blocks())
            .collect(),
        is_contained: readership.is_contained() && draft.intent.effect != Effect::Delayed,
    }
}

fn reject(fix: &mut Fix, reason: &Rejection) -> Rank {
    fix.rejected = Some(reason.to_string());
    fix.would_replace = matches!(reason, Rejection::Replaces(_));
    Rank::Rejected
}

/// A fix that holds here is safe only if no doubt is left about anywhere else.
fn qualify(fix: &mut Fix, draft: &Draft, caveat: Option<&str>) -> Rank {
    let doubts: Vec<_> = draft
        .doubts
        .iter()
        .filter(|doubt| doubt.outlasts(fix.proof))
        .collect();
    fix.is_choice |= doubts.iter().any(|doubt| doubt.is_grave());
    fix.notes.extend(doubts.iter().map(ToString::to_string));
    fix.notes.extend(caveat.map(str::to_owned));

    if fix.safety == Safety::Safe && (caveat.is_some() || !doubts.is_empty()) {
        fix.safety = Safety::Unsafe;
        return Rank::Demoted;
    }

    Rank::AsDrafted
}
