//! The arguments and nested blocks of a resource or provider, `dynamic` ones included.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::Evaluator;
use super::rounds::Round;
use super::scope::Scope;
use crate::config::lang::{Env, Evaluated, Hop, MAX_ELEMENTS, Val, limit};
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
        let blocks = self.nested_blocks(scope, body, skipped, env);
        let arguments = body
            .attributes
            .iter()
            .filter(|attribute| !skipped.contains(&&*attribute.name))
            .map(|attribute| (attribute.name.clone(), self.argument(scope, attribute, env)));

        Val::object(arguments.chain(blocks))
    }

    fn argument(&self, scope: &Rc<Scope<'a>>, attribute: &Attribute, env: &Env) -> Val {
        let val = self.value(scope, &attribute.value, env);

        match limit(val.size, MAX_ELEMENTS, "values in one argument") {
            Ok(()) => val,
            Err(error) => self.failed(error, &attribute.span),
        }
    }

    /// For each kind of block that occurs, an array, or the unknown that keeps its length open.
    fn nested_blocks(
        &self,
        scope: &Rc<Scope<'a>>,
        body: &Body,
        skipped: &[&str],
        env: &Env,
    ) -> Vec<(Str, Val)> {
        let mut by_kind: BTreeMap<&Str, Result<Vec<Val>, Val>> = BTreeMap::new();
        for block in &body.blocks {
            if skipped.contains(&&*block.kind) {
                continue;
            }

            let made = match &*block.kind {
                "dynamic" => self.dynamic(scope, block, env),
                _ => Ok(vec![self.body(scope, &block.body, &[], env)]),
            };

            let of_kind = by_kind
                .entry(block.effective_kind())
                .or_insert(Ok(Vec::new()));
            match (&mut *of_kind, made) {
                (Ok(earlier), Ok(made)) => earlier.extend(made),
                (_, Err(unknown)) => *of_kind = Err(unknown),
                (Err(_), Ok(_)) => {}
            }
        }

        let mut members = Vec::new();
        for (kind, blocks) in by_kind {
            match blocks {
                Ok(blocks) if blocks.is_empty() => {}
                Ok(blocks) => members.push((kind.clone(), Val::tuple(blocks))),
                Err(unknown) => members.push((kind.clone(), unknown)),
            }
        }

        members
    }

    /// The blocks that a `dynamic` block yields, or the unknown that keeps their number open.
    fn dynamic(&self, scope: &Rc<Scope<'a>>, block: &Block, env: &Env) -> Result<Vec<Val>, Val> {
        let for_each = block.body.value("for_each");
        let content = block.body.blocks_of("content").next();
        let (Some(for_each), Some(content)) = (for_each, content) else {
            let message = "a dynamic block needs for_each and content";
            return Err(self.failed(message.into(), &block.span));
        };

        let iterator = match block.body.value("iterator").map(|expr| &expr.kind) {
            Some(ExprKind::Reference(name, _)) => name,
            _ => block.effective_kind(),
        };

        let collection = self.value(scope, for_each, env);
        if collection.is_unknown() {
            return Err(collection);
        }

        let failed = |error| self.failed(error, &for_each.span);
        let pairs = self
            .with_eval(scope, |eval| eval.pairs(&collection))
            .map_err(failed)?;
        self.admit_dynamic_blocks(pairs.len()).map_err(failed)?;

        let member = |name: &str, val: Val| {
            let hop = || Hop::Named(format!("{iterator}.{name}"));
            let val = val.marked(collection.sensitive);
            (name.into(), self.stamped(val, hop, Some(&for_each.span)))
        };

        let mut blocks = Vec::with_capacity(pairs.len());
        for (key, value) in pairs {
            let element = Val::object([member("key", key), member("value", value)]);
            blocks.push(self.body(scope, &content.body, &[], &env.with(iterator, &element)));
        }

        Ok(blocks)
    }

    fn admit_dynamic_blocks(&self, count: usize) -> Evaluated<()> {
        let total = self.dynamic_block_count.get() + count;
        self.dynamic_block_count.set(total);

        limit(total, 10 * MAX_ELEMENTS, "dynamic blocks")
    }
}
