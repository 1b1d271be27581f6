//! `moved` blocks for the objects that only have a new address.

use std::collections::{BTreeMap, HashMap};

use super::proof::Effect;
use super::{Bulk, Case, Draft, Fix, Proof, Safety, hcl};
use crate::config::syntax::Block;
use crate::config::{BlockId, Configuration};
use crate::diagnose::{Rename, renames};
use crate::model::{Action, Address, ModulePath, ResourceName, text};

/// One `moved` block.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Move {
    from: String,
    to: String,
}

/// The moves that go after one block of the configuration.
struct Placed<'a> {
    anchor: &'a Block,
    moves: Vec<Move>,
    renames: Vec<Rename>,
}

/// Each draft, with the cases that it is for.
pub fn drafts(cases: &[Case], config: &Configuration) -> Vec<(Vec<usize>, Draft)> {
    let mut renames = renames(cases);
    let has_move = config.moves_to();

    // Terraform takes one move from an address, and one to it.
    renames.retain(|rename| {
        let [old, new] = addresses(cases, *rename);
        !is_moved(config, old) && !has_move(new)
    });
    if renames.is_empty() {
        return Vec::new();
    }

    let whole_blocks = WholeBlocks::new(cases, &renames);
    let mut all: BTreeMap<_, Placed> = BTreeMap::new();

    for rename in renames {
        let Some((anchor, moving)) = place(cases, config, rename, &whole_blocks) else {
            continue;
        };

        let span = &anchor.span;
        let placed = all
            .entry((&span.source.path, span.range.start))
            .or_insert(Placed {
                anchor,
                moves: Vec::new(),
                renames: Vec::new(),
            });

        placed.moves.push(moving);
        placed.renames.push(rename);
    }

    all.into_values().map(draft).collect()
}

/// For a finding whose move is shown with another.
pub fn pointer() -> Fix {
    Fix::new("Move it with the others", Safety::Manual)
        .running("tfsettle fix --renames".into())
        .choice()
}

/// A block that was written since the state was loaded.
fn is_moved(config: &Configuration, address: &Address) -> bool {
    let mut moved = address.clone();
    config.apply_moves(vec![&mut moved]);
    moved != *address
}

/// For each old name, in whichever module: how many instances are destroyed, and how many keep their key in a new block.
struct WholeBlocks<'a> {
    destroyed: HashMap<&'a ResourceName, usize>,
    kept_keys: HashMap<(&'a ResourceName, Option<BlockId>), usize>,
}

impl<'a> WholeBlocks<'a> {
    fn new(cases: &'a [Case], renames: &[Rename]) -> Self {
        let mut destroyed = HashMap::new();
        for case in cases.iter().filter(|case| case.action() == Action::Delete) {
            *destroyed.entry(&case.subject.address.resource).or_default() += 1;
        }

        let mut kept_keys = HashMap::new();
        for rename in renames {
            let [old, new] = addresses(cases, *rename);
            if old.module == new.module && old.key == new.key {
                *kept_keys
                    .entry((&old.resource, cases[rename.new].block()))
                    .or_default() += 1;
            }
        }

        Self {
            destroyed,
            kept_keys,
        }
    }

    /// Whether one block without keys moves all instances of `old`, each to its match in `new`.
    fn moves(&self, old: &'a ResourceName, new: Option<BlockId>) -> bool {
        self.kept_keys.get(&(old, new)) == self.destroyed.get(old)
    }
}

fn addresses(cases: &[Case], rename: Rename) -> [&Address; 2] {
    [rename.old, rename.new].map(|case| &cases[case].subject.address)
}

/// A renamed block gets its move beside it, which serves every caller of its module. Any other move goes into the root.
fn place<'a>(
    cases: &'a [Case],
    config: &'a Configuration,
    rename: Rename,
    whole_blocks: &WholeBlocks<'a>,
) -> Option<(&'a Block, Move)> {
    let [old, new] = addresses(cases, rename);
    let own = &cases[rename.new].subject.instance()?.resource.block;
    let is_declared = config.block_at(old).is_some();

    // Two addresses without keys name whole blocks, and Terraform moves none that is still declared.
    if is_declared && old.key.is_none() && new.key.is_none() {
        return None;
    }

    let is_renamed = !is_declared && whole_blocks.moves(&old.resource, cases[rename.new].block());

    let (anchor, from, to) = if is_renamed && own.span.source.editable {
        (own, old.resource.to_string(), new.resource.to_string())
    } else {
        let anchor = match new.module.steps().first() {
            Some(outermost) => config.call_of(&ModulePath::from_iter([outermost.clone()]))?,
            None => own,
        };

        (anchor, old.to_string(), new.to_string())
    };

    (!anchor.span.source.is_json()).then_some((anchor, Move { from, to }))
}

fn draft(mut placed: Placed) -> (Vec<usize>, Draft) {
    placed.moves.sort();
    placed.moves.dedup();

    let mut lines = Vec::new();
    for Move { from, to } in &placed.moves {
        let [from, to] = [format!("  from = {from}"), format!("  to   = {to}")];
        lines.extend([String::new(), "moved {".into(), from, to, "}".into()]);
    }

    let title = match placed.moves.as_slice() {
        [Move { from, to }] => format!("Move {from} to {to}"),
        moves => format!("Add {}", text::counted(moves.len(), "moved block")),
    };

    let mut fix = Fix::new(title, Safety::Unsafe)
        .note("The new configuration fits the old object, and no other. The next apply keeps that object, with its data, in place of making a new one.")
        .choice();
    fix.bulk = Some(Bulk::Rename);
    fix.settles = 2 * placed.renames.len();

    if placed.renames.iter().all(|rename| rename.is_exact) {
        fix.proof = Proof::Recompared;
    } else {
        fix = fix.note(
            "Not every value could be compared, so the next plan may still change or replace it.",
        );
    }

    let edit = hcl::after_block(placed.anchor, &lines);
    let cases = placed
        .renames
        .iter()
        .flat_map(|rename| [rename.old, rename.new]);
    (
        cases.collect(),
        Draft::new(fix, vec![edit]).with(Effect::Moves),
    )
}
