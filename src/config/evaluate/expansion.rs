//! `count`, `for_each` and OpenTofu's `enabled`.

use std::rc::Rc;

use super::Evaluator;
use super::rounds::{Expanded, Expansion, Repetition, Round};
use super::scope::Scope;
use crate::config::lang::{Env, Evaluated, Hop, Kind, MAX_ELEMENTS, Type, Val, limit};
use crate::config::symbol::Symbol;
use crate::config::syntax::{Block, Expr};
use crate::model::InstanceKey;

impl<'a> Evaluator<'a> {
    pub(super) fn expansion(
        &self,
        scope: &Rc<Scope<'a>>,
        of: Symbol,
        block: &Block,
    ) -> Rc<Expanded> {
        if let Some(known) = scope.memory.expansions.borrow().get(&of) {
            return known.clone();
        }

        let symbol = Symbol::Instances(Box::new(of.clone()));
        let expanded = self.guarded(scope, &symbol, &block.span, || self.expand(scope, block));
        let expanded = Rc::new(expanded.flatten());

        let mut expansions = scope.memory.expansions.borrow_mut();
        expansions.insert(of, expanded.clone());
        expanded
    }

    pub(super) fn expand(&self, scope: &Rc<Scope<'a>>, block: &Block) -> Expanded {
        let Some((repetition, expr)) = repeating_argument(block) else {
            return Ok(Expansion {
                repetition: Repetition::Single,
                rounds: vec![Round::default()],
            });
        };

        let val = self.value(scope, expr, &Env::default());
        if val.is_unknown() || (val.items().is_some() && val.first_unknown().is_some()) {
            return Err(val.unknown_reason());
        }

        let rounds = match repetition {
            Repetition::Single => val
                .to_bool()
                .map(|enabled| vec![Round::default(); enabled.into()]),
            Repetition::Count => self.counted(&val, expr),
            Repetition::ForEach => self.keyed(scope, &val, expr),
        };

        let rounds = rounds.map_err(|error| self.failed(error, &expr.span).unknown_reason())?;
        Ok(Expansion { repetition, rounds })
    }

    /// Modules multiply what they hold, so the limit is on all blocks together.
    fn admit(&self, count: usize) -> Evaluated<()> {
        let total = self.instance_count.get().saturating_add(count);
        limit(total, MAX_ELEMENTS, "instances")?;
        self.instance_count.set(total);
        Ok(())
    }

    fn counted(&self, count: &Val, expr: &Expr) -> Evaluated<Vec<Round>> {
        let count = count
            .to_number()?
            .as_i64()
            .and_then(|count| usize::try_from(count).ok())
            .ok_or("count must be a whole number, zero or more")?;
        self.admit(count)?;

        let round = |index: usize| {
            let hop = || Hop::Named("count.index".into());
            let val = self.stamped(index.into(), hop, Some(&expr.span));

            Round {
                key: Some(InstanceKey::Index(index)),
                binding: Some(("count", Val::object([("index".into(), val)]))),
            }
        };

        Ok((0..count).map(round).collect())
    }

    fn keyed(&self, scope: &Rc<Scope<'a>>, each: &Val, expr: &Expr) -> Evaluated<Vec<Round>> {
        let collection = for_each_collection(each)?;
        let pairs = self.with_eval(scope, |eval| eval.pairs(&collection))?;
        self.admit(pairs.len())?;

        let member = |name: &str, val: Val| {
            let hop = || Hop::Named(format!("each.{name}"));
            let val = val.marked(collection.sensitive);
            (name.into(), self.stamped(val, hop, Some(&expr.span)))
        };

        let mut rounds = Vec::with_capacity(pairs.len());
        for (key, value) in pairs {
            let Kind::String(name) = key.kind.clone() else {
                return Err("a for_each set must hold strings".into());
            };

            let element = Val::object([member("key", key), member("value", value)]);
            rounds.push(Round {
                key: Some(InstanceKey::Name(name)),
                binding: Some(("each", element)),
            });
        }

        Ok(rounds)
    }
}

/// The argument that says how many instances the block has.
fn repeating_argument(block: &Block) -> Option<(Repetition, &Expr)> {
    if let Some(count) = block.body.value("count") {
        return Some((Repetition::Count, count));
    }
    if let Some(for_each) = block.body.value("for_each") {
        return Some((Repetition::ForEach, for_each));
    }

    let enabled = block
        .body
        .blocks_of("lifecycle")
        .find_map(|lifecycle| lifecycle.body.value("enabled"))?;
    Some((Repetition::Single, enabled))
}

fn for_each_collection(val: &Val) -> Evaluated<Val> {
    match &val.kind {
        // A list is no valid for_each, so an array from the state must be a set.
        Kind::Tuple(items) if val.untyped => Ok(Val::set(Type::String, items.iter().cloned())),
        Kind::Set(..) | Kind::Map(..) | Kind::Object(_) => Ok(val.clone()),
        _ => {
            let noun = val.noun();
            Err(format!("for_each must be a map or a set of strings, not a {noun}").into())
        }
    }
}
