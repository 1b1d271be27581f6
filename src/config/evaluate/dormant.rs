//! The uses of variables and locals that no audited value shows. An edit must leave them as they are all the same.

use std::rc::Rc;

use super::Evaluator;
use super::references::InScope;
use super::scope::{Scope, Symbol};
use crate::config::lang::{Env, Val};
use crate::config::resource::constant_step;
use crate::config::syntax::{Block, Body, Expr, ExprKind};
use crate::model::{Mode, Step};

/// Why an expression does not count.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    Audited,
    /// It is switched off for now. A collection that it reads is rarely used whole, so only single values count.
    Off,
    /// Terraform evaluates it, and we do not.
    Unaudited,
}

impl<'a> Evaluator<'a> {
    pub(super) fn note_dormant_uses(&self, scope: &Rc<Scope<'a>>) {
        let module = scope.module;
        let repeated = |symbol, block: &Block| match &*self.expansion(scope, symbol, block) {
            Ok(expansion) if expansion.rounds.is_empty() => Use::Off,
            _ => Use::Audited,
        };
        for (name, resource) in &module.resources {
            let how = match name.mode {
                Mode::Ephemeral => Use::Unaudited,
                _ => repeated(Symbol::Resource(name.clone()), &resource.block),
            };
            self.search_body(scope, &resource.block.body, how);
        }
        for (name, call) in &module.calls {
            self.search_body(
                scope,
                &call.block.body,
                repeated(Symbol::Call(name.clone()), &call.block),
            );
        }
        module
            .checks
            .iter()
            .chain(&module.statements)
            .for_each(|block| self.search_body(scope, &block.body, Use::Unaudited));
        module
            .outputs
            .values()
            .for_each(|output| self.search_body(scope, &output.body, Use::Audited));
        module
            .locals
            .values()
            .for_each(|local| self.search(scope, &local.value, Use::Audited));
    }

    fn search_body(&self, scope: &Rc<Scope<'a>>, body: &Body, how: Use) {
        body.attributes
            .iter()
            .for_each(|attribute| self.search(scope, &attribute.value, how));
        for block in &body.blocks {
            let is_unaudited =
                matches!(&*block.kind, "provisioner" | "connection" | "postcondition");
            let repeats = block
                .body
                .value("for_each")
                .filter(|_| &*block.kind == "dynamic" && how == Use::Audited);
            let is_empty = repeats
                .and_then(|each| self.fixed(scope, each))
                .is_some_and(|each| each.children().next().is_none());
            self.search_body(
                scope,
                &block.body,
                if is_unaudited {
                    Use::Unaudited
                } else if is_empty {
                    Use::Off
                } else {
                    how
                },
            );
        }
    }

    /// The value of an expression that is the same for every instance of its block.
    fn fixed(&self, scope: &Rc<Scope<'a>>, expr: &Expr) -> Option<Val> {
        expr.free_name(&|name| !matches!(name, "var" | "local" | "terraform"))
            .is_none()
            .then_some(())?;
        self.with_eval(scope, |eval| eval.eval(expr, &Env::default()))
            .ok()
    }

    fn search(&self, scope: &Rc<Scope<'a>>, expr: &Expr, how: Use) {
        match &expr.kind {
            // A downloaded module is made to have most of its parts switched off.
            _ if !expr.span.source.editable => return,
            ExprKind::Conditional(parts) if how == Use::Audited => {
                if let Some(Ok(holds)) = self
                    .fixed(scope, &parts[0])
                    .map(|condition| condition.to_bool())
                {
                    self.search(scope, &parts[if holds { 2 } else { 1 }], Use::Off);
                }
            }
            ExprKind::Reference(root, steps)
                if how != Use::Audited && matches!(&**root, "var" | "local") =>
            {
                let inner = |outer: Val, step: Step| match step {
                    Step::Index(index) => outer.items()?.get(index).cloned(),
                    step => outer.entries()?.get(step.name()?).cloned(),
                };
                let named = InScope {
                    evaluator: self,
                    scope,
                }
                .lookup(root, steps);
                let read = named.and_then(|(val, used)| {
                    steps[used..]
                        .iter()
                        .map_while(constant_step)
                        .try_fold(val, inner)
                });
                if let Some(val) = read.filter(|val| how == Use::Unaudited || val.size == 1) {
                    let name = steps
                        .first()
                        .and_then(constant_step)
                        .and_then(|step| step.name().cloned());
                    let key = (scope.path.clone(), expr.span.text().to_owned());
                    let label = format!(
                        "{root}.{} in {}",
                        name.unwrap_or_default(),
                        expr.span.location()
                    );
                    self.result
                        .borrow_mut()
                        .dormant
                        .insert(key, (label, val.to_value()));
                }
            }
            _ => {}
        }
        expr.children()
            .into_iter()
            .for_each(|child| self.search(scope, child, how));
    }
}
