//! `moved`, `removed` and `import` blocks.

use std::collections::HashSet;

use super::Configuration;
use super::module::{Module, mode_of};
use super::resource::constant_step;
use super::syntax::{Block, Expr, ExprKind};
use crate::model::{Address, InstanceKey, Mode, ModuleStep, ResourceName, Step, Str};

/// What a statement names, relative to its module: a module call or a resource, or one instance of either.
struct Endpoint {
    modules: Vec<ModuleStep>,
    resource: Option<(ResourceName, Option<InstanceKey>)>,
}

/// A statement, and the call names that lead to its module.
struct Statement<'a> {
    calls: Vec<Str>,
    block: &'a Block,
}

impl Endpoint {
    /// Keys that are expressions, as in an `import` with `for_each`, are left out.
    fn read(expr: &Expr) -> Option<Self> {
        let ExprKind::Reference(root, steps) = &expr.kind else {
            return None;
        };

        let mut names: Vec<(Str, Option<InstanceKey>)> = vec![(root.clone(), None)];
        for step in steps.iter().filter_map(constant_step) {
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

                Some((
                    ResourceName {
                        mode,
                        type_name: type_name.clone(),
                        name: name.clone(),
                    },
                    key.clone(),
                ))
            }
            _ => return None,
        };

        Some(Self { modules, resource })
    }

    fn last_key(&self) -> Option<&InstanceKey> {
        self.resource.as_ref().map_or_else(
            || self.modules.last()?.key.as_ref(),
            |(_, key)| key.as_ref(),
        )
    }

    /// Whether `address` is or lies in what this names, whatever its keys. The first `depth` modules are skipped.
    fn spans(&self, address: &Address, depth: usize) -> bool {
        let steps = &address.module.steps()[depth..];
        let is_prefix = steps.len() >= self.modules.len()
            && steps
                .iter()
                .zip(&self.modules)
                .all(|(a, b)| a.name == b.name);

        let is_resource = |(name, _): &(ResourceName, _)| {
            steps.len() == self.modules.len() && *name == address.resource
        };

        is_prefix && self.resource.as_ref().is_none_or(is_resource)
    }
}

/// Where `address` goes. With no key on either end, every instance moves and keeps its key.
fn relocate(address: &Address, depth: usize, from: &Endpoint, to: &Endpoint) -> Option<Address> {
    if !from.spans(address, depth) || from.resource.is_some() != to.resource.is_some() {
        return None;
    }

    let (outer, rest) = address.module.steps().split_at(depth);
    let (named, inner) = rest.split_at(from.modules.len());
    let exact = from.modules.len() - usize::from(from.resource.is_none());
    let key = if from.resource.is_some() {
        &address.key
    } else {
        &named.last()?.key
    };

    let keyed = from.last_key().or(to.last_key()).is_some();
    if named[..exact] != from.modules[..exact] || (keyed && key.as_ref() != from.last_key()) {
        return None;
    }

    let key = if keyed {
        to.last_key().cloned()
    } else {
        key.clone()
    };

    let mut moved = address.clone();
    let mut target = to.modules.clone();
    match &to.resource {
        Some((resource, _)) => (moved.resource, moved.key) = (resource.clone(), key),
        None => target.last_mut()?.key = key,
    }

    moved.module = outer.iter().chain(&target).chain(inner).cloned().collect();
    Some(moved)
}

impl Statement<'_> {
    fn endpoint(&self, argument: &str) -> Option<Endpoint> {
        Endpoint::read(self.block.body.value(argument)?)
    }

    fn applies_to(&self, address: &Address) -> bool {
        address
            .module
            .steps()
            .iter()
            .map(|step| &step.name)
            .take(self.calls.len())
            .eq(&self.calls)
    }

    fn names(&self, argument: &str, address: &Address) -> bool {
        self.applies_to(address)
            && self
                .endpoint(argument)
                .is_some_and(|end| end.spans(address, self.calls.len()))
    }
}

fn gather<'a>(module: &'a Module, calls: Vec<Str>, kind: &str, found: &mut Vec<Statement<'a>>) {
    let own = module
        .statements
        .iter()
        .filter(|block| &*block.kind == kind);

    found.extend(own.map(|block| Statement {
        calls: calls.clone(),
        block,
    }));

    for (name, call) in &module.calls {
        if let Ok(child) = &call.module {
            gather(
                child,
                calls.iter().chain([name]).cloned().collect(),
                kind,
                found,
            );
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
        let moves: Vec<_> = statements
            .iter()
            .filter_map(|s| Some((s, s.endpoint("from")?, s.endpoint("to")?)))
            .collect();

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
                let applicable = moves
                    .iter()
                    .filter(|(statement, ..)| statement.applies_to(address));

                let mut targets = applicable
                    .filter_map(|(s, from, to)| relocate(address, s.calls.len(), from, to));
                if let Some(target) = targets.find(|target| !taken.contains(target)) {
                    taken.insert(target.clone());
                    taken.remove(&std::mem::replace(*address, target));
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
        let statements = self.statements("import");
        move |address| {
            statements
                .iter()
                .any(|statement| statement.names("to", address))
        }
    }

    /// Tells whether a `removed` block drops an address from the state and leaves the object alone.
    pub fn forgets(&self) -> impl Fn(&Address) -> bool {
        let mut statements = self.statements("removed");
        statements.retain(|s| {
            s.block
                .body
                .blocks_of("lifecycle")
                .any(|block| block.body.flag_is("destroy", false))
        });

        move |address| {
            statements
                .iter()
                .any(|statement| statement.names("from", address))
        }
    }
}
