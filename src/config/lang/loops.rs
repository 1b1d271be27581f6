//! `for` expressions, and the rounds of any loop.

use std::collections::BTreeMap;

use super::{Env, Eval, EvalError, Evaluated, Hop, Kind, MAX_ELEMENTS, Origin, Val, limit};
use crate::config::syntax::For;
use crate::model::Str;

/// What the rounds of a `for` expression have given so far.
#[derive(Default)]
struct Collected {
    /// The elements, when the result is a tuple.
    items: Vec<Val>,
    /// The values of each key, when the result is an object.
    groups: BTreeMap<Str, Vec<Val>>,
    /// What keeps the whole result from being known.
    unknown: Option<Val>,
    sensitive: bool,
}

impl Collected {
    /// A condition or a key, if it is known. These shape the result, so their marks and unknowns pass to all of it.
    fn known(&mut self, val: Val) -> Option<Val> {
        self.sensitive |= val.sensitive;
        if val.is_unknown() {
            self.unknown = Val::unknown_among(self.unknown.iter().chain([&val]));
            return None;
        }

        Some(val)
    }

    fn into_result(self, each: &For, collection: &Val) -> Val {
        if let Some(unknown) = self.unknown {
            let sensitive = self.sensitive
                || self.items.iter().any(Val::may_hold_sensitive)
                || self.groups.values().flatten().any(Val::may_hold_sensitive)
                || collection.may_hold_sensitive();
            return unknown.marked(sensitive);
        }

        let groups = self.groups.into_iter();
        let result = if each.key.is_none() {
            Val::tuple(self.items)
        } else if each.grouping {
            Val::object(groups.map(|(key, group)| (key, Val::tuple(group))))
        } else {
            Val::object(groups.map(|(key, mut group)| (key, group.remove(0))))
        };

        result.marked(self.sensitive)
    }
}

impl Eval<'_> {
    pub(super) fn for_expression(&self, each: &For, env: &Env) -> Evaluated<Val> {
        let mut collection = self.eval(&each.collection, env)?;
        collection.known_members = None;
        if collection.is_unknown() {
            return Ok(collection);
        }

        // Only an object with one value for each key is the same in whatever order the rounds come.
        let order_matters = each.key.is_none() || each.grouping;
        let mut collected = Collected {
            unknown: collection.unsettled_set().filter(|_| order_matters),
            sensitive: collection.sensitive,
            ..Collected::default()
        };

        let key_name = each.key_name.as_ref();
        self.each_round(&collection, key_name, &each.value_name, env, |env| {
            self.collect_round(each, env, &mut collected)
        })?;

        Ok(collected.into_result(each, &collection))
    }

    fn collect_round(&self, each: &For, env: &Env, collected: &mut Collected) -> Evaluated<()> {
        if let Some(condition) = &each.condition {
            let Some(condition) = collected.known(self.eval(condition, env)?) else {
                return Ok(());
            };
            if !condition.to_bool()? {
                return Ok(());
            }
        }

        let Some(key_expr) = &each.key else {
            collected.items.push(self.eval(&each.value, env)?);
            return limit(collected.items.len(), MAX_ELEMENTS, "elements");
        };
        let Some(key) = collected.known(self.eval(key_expr, env)?) else {
            return Ok(());
        };

        let group = collected.groups.entry(key.to_text()?).or_default();
        if !group.is_empty() && !each.grouping {
            let error = EvalError::from("two items have the same key; add ... to group them");
            return Err(error.at(&key_expr.span));
        }

        group.push(self.eval(&each.value, env)?);
        limit(collected.groups.len(), MAX_ELEMENTS, "elements")
    }

    /// Calls `visit` with the variables of each round of a loop bound.
    pub(super) fn each_round(
        &self,
        collection: &Val,
        key_name: Option<&Str>,
        value_name: &Str,
        env: &Env,
        mut visit: impl FnMut(&Env) -> Evaluated<()>,
    ) -> Evaluated<()> {
        for (key, value) in self.pairs(collection)? {
            self.spend(1)?;
            let keyed = key_name.map_or(*env, |name| env.with(name, &key));
            visit(&keyed.with(value_name, &value))?;
        }

        Ok(())
    }

    /// The keys and values that a loop over `collection` sees.
    pub fn pairs(&self, collection: &Val) -> Evaluated<Vec<(Val, Val)>> {
        let as_key = |key: Val| {
            let origin = self
                .tracing
                .then(|| Origin::made(Hop::Named("key".into()), None, [collection]));
            Val { origin, ..key }
        };

        let pairs = match &collection.kind {
            Kind::Set(_, items) => items
                .iter()
                .map(|item| (item.clone(), item.clone()))
                .collect(),
            Kind::Tuple(items) if collection.maybe_set => {
                let unknown = as_key(Val::unknown(
                    "only the provider's schema tells whether this is a list or a set; pass --schema",
                ));
                items
                    .iter()
                    .map(|item| (unknown.clone(), item.clone()))
                    .collect()
            }
            Kind::List(_, items) | Kind::Tuple(items) => items
                .iter()
                .enumerate()
                .map(|(index, item)| (as_key(index.into()), item.clone()))
                .collect(),
            Kind::Map(_, entries) | Kind::Object(entries) => entries
                .iter()
                .map(|(name, entry)| (as_key(Val::string(name.clone())), entry.clone()))
                .collect(),
            _ => return Err(format!("a {} cannot be iterated over", collection.noun()).into()),
        };

        Ok(pairs)
    }
}
