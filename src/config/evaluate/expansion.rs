//! `count`, `for_each` and OpenTofu's `enabled`.

use std::rc::Rc;

use super::Evaluator;
use super::rounds::{Expanded, Expansion, Repetition, Round};
use super::scope::Scope;
use crate::config::lang::{Env, Evaluated, Hop, Kind, MAX_ELEMENTS, Val, limit};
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
        let expanded = Rc::new(
            self.guarded(scope, &symbol, &block.span, || self.expand(scope, block))
                .flatten(),
        );

        scope
            .memory
            .expansions
            .borrow_mut()
            .insert(of, expanded.clone());

        expanded
    }

    fn expand(&self, scope: &Rc<Scope<'a>>, block: &Block) -> Expanded {
        let enabled = block
            .body
            .blocks_of("lifecycle")
            .find_map(|lifecycle| lifecycle.body.value("enabled"));

        let (repetition, expr) = match (
            block.body.value("count"),
            block.body.value("for_each"),
            enabled,
        ) {
            (Some(count), ..) => (Repetition::Count, count),
            (_, Some(each), _) => (Repetition::ForEach, each),
            (.., Some(enabled)) => (Repetition::Single, enabled),
            _ => {
                return Ok(Expansion {
                    repetition: Repetition::Single,
                    rounds: vec![Round::default()],
                });
            }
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
            .and_then(|count| usize::try_from(count).ok());

        let count = count.ok_or("count must be a whole number, zero or more")?;
        self.admit(count)?;
        let round = |index: usize| {
            let val = self.stamped(
                index.into(),
                || Hop::Named("count.index".into()),
                Some(&expr.span),
            );

            Round {
                key: Some(InstanceKey::Index(index)),
                binding: Some(("count", Val::object([("index".into(), val)]))),
            }
        };

        Ok((0..count).map(round).collect())
    }

    fn keyed(&self, scope: &Rc<Scope<'a>>, each: &Val, expr: &Expr) -> Evaluated<Vec<Round>> {
        let each = match &each.kind {
            // A list is no valid for_each, so an array from the state must be a set.
            Kind::Tuple(items) if each.untyped => {
                Val::set(crate::config::lang::Type::String, items.iter().cloned())
            }
            Kind::Set(..) | Kind::Map(..) | Kind::Object(_) => each.clone(),
            _ => {
                return Err(format!(
                    "for_each must be a map or a set of strings, not a {}",
                    each.noun()
                )
                .into());
            }
        };

        let round = |(key, value): (Val, Val)| {
            let Kind::String(name) = key.kind.clone() else {
                return Err("a for_each set must hold strings".into());
            };

            let member = |member: &str, val: Val| {
                let hop = || Hop::Named(format!("each.{member}"));
                (
                    member.into(),
                    self.stamped(val.marked(each.sensitive), hop, Some(&expr.span)),
                )
            };

            let binding = Some((
                "each",
                Val::object([member("key", key), member("value", value)]),
            ));

            Ok(Round {
                key: Some(InstanceKey::Name(name)),
                binding,
            })
        };

        let pairs = self.with_eval(scope, |eval| eval.pairs(&each))?;
        self.admit(pairs.len())?;
        pairs.into_iter().map(round).collect()
    }
}
