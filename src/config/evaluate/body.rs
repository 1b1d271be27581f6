//! The arguments and nested blocks of a resource or provider, `dynamic` ones included.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::Evaluator;
use super::rounds::Round;
use super::scope::Scope;
use crate::config::lang::{Env, Hop, MAX_ELEMENTS, Val, limit};
use crate::config::resource::{META_ARGUMENTS, Resource};
use crate::config::syntax::{Attribute, Block, Body, ExprKind};
use crate::model::Str;

impl<'a> Evaluator<'a> {
    pub(super) fn resource_body(
        &self,
        scope: &Rc<Scope<'a>>,
        resource: &Resource,
        round: &Round,
    ) -> Val {
        round.bound(|env| self.body(scope, &resource.block.body, &META_ARGUMENTS, env))
    }

    /// An object with a member for each argument, and an array for each kind of block that occurs.
    pub(super) fn body(
        &self,
        scope: &Rc<Scope<'a>>,
        body: &Body,
        skipped: &[&str],
        env: &Env,
    ) -> Val {
        let mut kinds: BTreeMap<&Str, Result<Vec<Val>, Val>> = BTreeMap::new();
        for block in body
            .blocks
            .iter()
            .filter(|block| !skipped.contains(&&*block.kind))
        {
            let made = match &*block.kind {
                "dynamic" => self.dynamic(scope, block, env),
                _ => Ok(vec![self.body(scope, &block.body, &[], env)]),
            };

            let all = kinds
                .entry(block.effective_kind())
                .or_insert(Ok(Vec::new()));

            match (&mut *all, made) {
                (Ok(earlier), Ok(made)) => earlier.extend(made),
                (_, Err(unknown)) => *all = Err(unknown),
                (Err(_), Ok(_)) => {}
            }
        }

        kinds.retain(|_, all| !all.as_ref().is_ok_and(Vec::is_empty));
        let blocks = kinds
            .into_iter()
            .map(|(kind, all)| (kind.clone(), all.map_or_else(|unknown| unknown, Val::tuple)));

        let attributes = body
            .attributes
            .iter()
            .filter(|attribute| !skipped.contains(&&*attribute.name));

        let argument = |attribute: &Attribute| {
            let val = self.value(scope, &attribute.value, env);
            let bounded = limit(val.size, MAX_ELEMENTS, "values in one argument").map(|()| val);
            (
                attribute.name.clone(),
                bounded.unwrap_or_else(|error| self.failed(error, &attribute.span)),
            )
        };

        Val::object(attributes.map(argument).chain(blocks))
    }

    /// The blocks that a `dynamic` block yields, or the unknown that keeps their number open.
    fn dynamic(&self, scope: &Rc<Scope<'a>>, block: &Block, env: &Env) -> Result<Vec<Val>, Val> {
        let (Some(each), Some(content)) = (
            block.body.value("for_each"),
            block.body.blocks_of("content").next(),
        ) else {
            return Err(self.failed(
                "a dynamic block needs for_each and content".into(),
                &block.span,
            ));
        };

        let iterator = match block.body.value("iterator").map(|expr| &expr.kind) {
            Some(ExprKind::Reference(name, _)) => name,
            _ => block.effective_kind(),
        };

        let collection = self.value(scope, each, env);
        if collection.is_unknown() {
            return Err(collection);
        }

        let pairs = self
            .with_eval(scope, |eval| eval.pairs(&collection))
            .and_then(|pairs| {
                self.dynamic_block_count
                    .set(self.dynamic_block_count.get() + pairs.len());
                limit(
                    self.dynamic_block_count.get(),
                    10 * MAX_ELEMENTS,
                    "dynamic blocks",
                )
                .map(|()| pairs)
            });

        let one = |(key, value): (Val, Val)| {
            let member = |member: &str, val: Val| {
                let hop = || Hop::Named(format!("{iterator}.{member}"));
                (
                    member.into(),
                    self.stamped(val.marked(collection.sensitive), hop, Some(&each.span)),
                )
            };

            let bound = Val::object([member("key", key), member("value", value)]);
            self.body(scope, &content.body, &[], &env.with(iterator, &bound))
        };

        Ok(pairs
            .map_err(|error| self.failed(error, &each.span))?
            .into_iter()
            .map(one)
            .collect())
    }
}
