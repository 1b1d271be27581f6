//! `moved`, `removed` and `import` blocks.

use std::collections::HashSet;

use super::Configuration;
use super::module::{Module, mode_of};
use super::resource::constant_step;
use super::syntax::{Block, Expr, ExprKind, Traverse};
use crate::model::{Address, InstanceKey, Mode, ModuleStep, ResourceName, Step, Str};

/// What a statement names, relative to its module: a module call or a resource, or one instance of either.
pub(super) struct Endpoint {
    modules: Vec<ModuleStep>,
    resource: Option<(ResourceName, Option<InstanceKey>)>,
}

/// A statement, and the call names that lead to its module.
struct Statement<'a> {
    calls: Vec<Str>,
    block: &'a Block,
}

/// A `moved` block.
struct Move<'a> {
    statement: Statement<'a>,
    from: Endpoint,
    to: Endpoint,
}

impl Endpoint {
    /// Keys that are expressions, as in an `import` with `for_each`, are left out.
    pub(super) fn read(expr: &Expr) -> Option<Self> {
        Self::read_with(expr, constant_step)
    }

    /// The steps for which `step_of` gives nothing are left out.
    pub(super) fn read_with(
        expr: &Expr,
        step_of: impl Fn(&Traverse) -> Option<Step>,
    ) -> Option<Self> {
        let ExprKind::Reference(root, steps) = &expr.kind else {
            return None;
        };

        let mut names: Vec<(Str, Option<InstanceKey>)> = vec![(root.clone(), None)];
        for step in steps.iter().filter_map(step_of) {
            match step {
                Step::Attr(name) => names.push((name, None)),
                Step::Key(name) => names.last_mut()?.1 = Some(InstanceKey::Name(name)),
                Step::Index(index) => names.last_mut()?.1 = Some(InstanceKey::Index(index)),
            }
        }

        let mut modules = Vec::new();
        let mut rest = names.as_slice();
        while let [(keyword, _), (name, key), after @ ..] = rest
            && &**keyword == "module"
        {
            modules.push(ModuleStep {
                name: name.clone(),
                key: key.clone(),
            });

            rest = after;
        }

        let resource = match rest {
            [] => None,
            [keyword @ .., (type_name, _), (name, key)] => {
                let mode = keyword
                    .first()
                    .map_or(Mode::Managed, |(keyword, _)| mode_of(keyword));

                let resource = ResourceName {
                    mode,
                    type_name: type_name.clone(),
                    name: name.clone(),
                };
                Some((resource, key.clone()))
            }
            _ => return None,
        };

        Some(Self { modules, resource })
    }

    /// `None` for a module call.
    pub(super) fn address(self) -> Option<Address> {
        let (resource, key) = self.resource?;
        Some(Address::new(
            self.modules.into_iter().collect(),
            resource,
            key,
        ))
    }

    fn last_key(&self) -> Option<&InstanceKey> {
        match &self.resource {
            Some((_, key)) => key.as_ref(),
            None => self.modules.last()?.key.as_ref(),
        }
    }

    /// Whether `address` is or lies in what this names, whatever its keys. The first `depth` modules are skipped.
    fn spans(&self, address: &Address, depth: usize) -> bool {
        let steps = &address.module.steps()[depth..];
        if steps.len() < self.modules.len() {
            return false;
        }

        let mut pairs = steps.iter().zip(&self.modules);
        if pairs.any(|(step, named)| step.name != named.name) {
            return false;
        }

        match &self.resource {
            Some((name, _)) => steps.len() == self.modules.len() && *name == address.resource,
            None => true,
        }
    }
}

impl<'a> Move<'a> {
    fn read(statement: Statement<'a>) -> Option<Self> {
        Some(Self {
            from: statement.endpoint("from")?,
            to: statement.endpoint("to")?,
            statement,
        })
    }

    /// Where `address` goes. With no key on either end, every instance moves and keeps its key.
    fn target_of(&self, address: &Address) -> Option<Address> {
        let Self {
            statement,
            from,
            to,
        } = self;
        let depth = statement.calls.len();
        let moves_resource = from.resource.is_some();
        if !statement.applies_to(address)
            || !from.spans(address, depth)
            || moves_resource != to.resource.is_some()
        {
            return None;
        }

        let (outer, rest) = address.module.steps().split_at(depth);
        let (named, inner) = rest.split_at(from.modules.len());

        // The calls on the way to what moves must match with their keys.
        let on_the_way = from.modules.len() - usize::from(!moves_resource);
        if named[..on_the_way] != from.modules[..on_the_way] {
            return None;
        }

        let old_key = if moves_resource {
            &address.key
        } else {
            &named.last()?.key
        };
        let key = if from.last_key().is_none() && to.last_key().is_none() {
            old_key.clone()
        } else if old_key.as_ref() == from.last_key() {
            to.last_key().cloned()
        } else {
            return None;
        };

        let mut moved = address.clone();
        let mut target = to.modules.clone();
        match &to.resource {
            Some((resource, _)) => {
                moved.resource = resource.clone();
                moved.key = key;
            }
            None => target.last_mut()?.key = key,
        }

        moved.module = outer.iter().chain(&target).chain(inner).cloned().collect();
        Some(moved)
    }
}

impl Statement<'_> {
    fn endpoint(&self, argument: &str) -> Option<Endpoint> {
        Endpoint::read(self.block.body.value(argument)?)
    }

    fn applies_to(&self, address: &Address) -> bool {
        let calls = address.module.steps().iter().map(|step| &step.name);
        calls.take(self.calls.len()).eq(&self.calls)
    }

    fn names(&self, argument: &str, address: &Address) -> bool {
        self.applies_to(address)
            && self
                .endpoint(argument)
                .is_some_and(|end| end.spans(address, self.calls.len()))
    }
}

fn gather<'a>(module: &'a Module, calls: Vec<Str>, kind: &str, found: &mut Vec<Statement<'a>>) {
    for block in &module.statements {
        if &*block.kind == kind {
            found.push(Statement {
                calls: calls.clone(),
                block,
            });
        }
    }

    for (name, call) in &module.calls {
        if let Ok(child) = &call.module {
            let child_calls = calls.iter().chain([name]).cloned().collect();
            gather(child, child_calls, kind, found);
        }
    }
}

impl Configuration {
    fn statements(&self, kind: &str) -> Vec<Statement<'_>> {
        let mut found = Vec::new();
        gather(&self.root, Vec::new(), kind, &mut found);
        found
    }

    /// Rewrites the addresses of a state as the `moved` blocks say. A move onto an existing object does not happen.
    pub fn apply_moves(&self, mut addresses: Vec<&mut Address>) {
        let statements = self.statements("moved");
        let moves: Vec<Move> = statements.into_iter().filter_map(Move::read).collect();
        if moves.is_empty() {
            return;
        }

        let mut taken: HashSet<Address> = addresses
            .iter()
            .map(|address| Address::clone(address))
            .collect();

        // Moves chain in any order, and no chain is longer than the list.
        for _ in 0..moves.len() {
            let mut settled = true;
            for address in &mut addresses {
                let mut targets = moves.iter().filter_map(|moved| moved.target_of(address));
                if let Some(target) = targets.find(|target| !taken.contains(target)) {
                    taken.insert(target.clone());
                    let vacated = std::mem::replace(*address, target);
                    taken.remove(&vacated);
                    settled = false;
                }
            }

            if settled {
                break;
            }
        }
    }

    /// Tells whether an `import` block names an address's resource.
    pub fn imports(&self) -> impl Fn(&Address) -> bool {
        self.leads_to("import")
    }

    /// The same for a `moved` block.
    pub fn moves_to(&self) -> impl Fn(&Address) -> bool {
        self.leads_to("moved")
    }

    fn leads_to(&self, kind: &str) -> impl Fn(&Address) -> bool + use<'_> {
        let statements = self.statements(kind);
        move |address| {
            statements
                .iter()
                .any(|statement| statement.names("to", address))
        }
    }

    /// Tells whether a `removed` block drops an address from the state and leaves the object alone.
    pub fn forgets(&self) -> impl Fn(&Address) -> bool {
        let mut statements = self.statements("removed");
        statements.retain(|statement| {
            let mut lifecycles = statement.block.body.blocks_of("lifecycle");
            match lifecycles.next() {
                Some(lifecycle) => lifecycle.body.flag_is("destroy", false),
                // Only OpenTofu forgets by default.
                None => self.host.tofu,
            }
        });

        move |address| {
            statements
                .iter()
                .any(|statement| statement.names("from", address))
        }
    }
}
