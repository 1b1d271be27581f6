//! Follows an expression backwards, to tell what else it may hold in another deployment.

use std::collections::HashMap;

use super::Readers;
use super::index::{Node, NodeId};
use super::place::constant_selector;
use crate::config::syntax::{Expr, ExprKind, Span, Traverse};

#[derive(Clone, Copy, Default)]
pub struct Supply {
    /// It depends on the workspace, on a variable that is set from outside, or on an object.
    pub varies: bool,
    /// It, or a part of it, may be null.
    pub may_be_null: bool,
}

pub(super) type Known = HashMap<NodeId, Supply>;

impl Supply {
    const ANYTHING: Self = Self {
        varies: true,
        may_be_null: true,
    };

    fn or(self, other: Self) -> Self {
        Self {
            varies: self.varies || other.varies,
            may_be_null: self.may_be_null || other.may_be_null,
        }
    }
}

impl Readers<'_> {
    /// Of the expression at `span`, in every call of its module.
    pub fn supply(&self, span: &Span) -> Supply {
        let nodes = self.index.nodes_around(span).into_iter();
        nodes
            .map(|node| self.supply_of(node))
            .fold(Supply::default(), Supply::or)
    }

    fn supply_of(&self, id: NodeId) -> Supply {
        if let Some(known) = self.supplies.borrow().get(&id) {
            return *known;
        }

        // This is what a cycle finds.
        self.supplies.borrow_mut().insert(id, Supply::ANYTHING);

        let node = &self.index.nodes[id];
        let own = match &node.expr.kind {
            ExprKind::Null => Supply {
                varies: false,
                may_be_null: true,
            },
            ExprKind::Reference(root, steps) => self.supply_of_name(node, root, steps),
            // A document may hold nulls that no expression shows.
            ExprKind::Call { name, .. } => Supply {
                varies: false,
                may_be_null: matches!(&**name, "jsondecode" | "yamldecode" | "one"),
            },
            _ => Supply::default(),
        };

        let children = std::iter::successors(Some(id + 1), |child| {
            Some(self.index.nodes.get(*child)?.end)
        });

        let mut supply = children
            .take_while(|child| *child < node.end)
            .map(|child| self.supply_of(child))
            .fold(own, Supply::or);

        supply.may_be_null &= !is_text(node.expr);

        self.supplies.borrow_mut().insert(id, supply);
        supply
    }

    fn supply_of_name(&self, node: &Node, root: &str, steps: &[Traverse]) -> Supply {
        if let Some(collection) = self.index.collections.get(&node.namespace) {
            return self.supply_of(*collection);
        }

        let scope = self.index.slots[node.slot].scope;
        let name = steps
            .first()
            .and_then(constant_selector)
            .unwrap_or_default();

        let defined = |kind| {
            let roots = self.index.definitions.get(&(scope, kind, name.clone()));
            roots.map(|roots| {
                roots
                    .iter()
                    .map(|root| self.supply_of(*root))
                    .fold(Supply::default(), Supply::or)
            })
        };

        match root {
            "path" => Supply::default(),
            "terraform" | "tofu" => Supply {
                varies: true,
                may_be_null: false,
            },
            "local" => defined("local").unwrap_or(Supply::ANYTHING),
            "module" => defined("module").unwrap_or(Supply::ANYTHING),
            "var" => self
                .supply_from_outside(scope, &name)
                .or(defined("var").unwrap_or_default()),
            _ => Supply::ANYTHING,
        }
    }

    /// What the variable may be given by files, flags and callers that this audit has not loaded.
    fn supply_from_outside(&self, scope: usize, name: &str) -> Supply {
        let scope = &self.index.scopes[scope];
        let Some(variable) = scope.module.variables.get(name) else {
            return Supply::ANYTHING;
        };

        let is_set_elsewhere = match scope.caller {
            None => self.deployments.has_variable_sets,
            Some(_) => scope.module.dir.starts_with(".."),
        };

        let ty = variable.body.value("type");
        let has_optional_members = ty.is_some_and(|ty| ty.span.text().contains("optional"));

        Supply {
            varies: true,
            may_be_null: has_optional_members || is_set_elsewhere,
        }
    }
}

/// A template that is one interpolation hands its value on. Any other makes a string.
fn is_text(expr: &Expr) -> bool {
    matches!(&expr.kind, ExprKind::Template(parts) if parts.len() > 1)
}
