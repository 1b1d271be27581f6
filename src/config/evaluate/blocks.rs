//! Visits one node of the graph, in every instance of its module.

use std::rc::Rc;

use super::evaluation::{Condition, Extent, Gap, GapReason, Instance, RootOutput};
use super::scope::Scope;
use super::{Evaluator, Purpose, deferral};
use crate::config::graph::NodeId;
use crate::config::lang::Env;
use crate::config::symbol::Symbol;
use crate::config::syntax::Block;
use crate::model::{Address, Mode, Path, ResourceName, Str};

impl<'a> Evaluator<'a> {
    /// Returns the instances of a resource or data source. What other nodes yield is kept for [`Self::finish`].
    pub fn visit(&self, node: NodeId) -> Vec<Instance> {
        let node = self.config.graph().node(node);

        // These are evaluated only if something reads them.
        if matches!(node.symbol, Symbol::Local(_) | Symbol::Call(_)) {
            return Vec::new();
        }

        let mut instances = Vec::new();
        for scope in self.instances_of(node.module).iter() {
            let is_root = scope.caller.is_none();

            match &node.symbol {
                Symbol::Resource(name) => self.visit_resource(scope, name, &mut instances),
                Symbol::Output(name) => self.visit_output(scope, name),
                Symbol::Validation(name) => {
                    self.check(scope, scope.variable(name), "validation", &Env::default())
                }
                Symbol::Variable(name) if is_root => drop(self.variable(scope, name)),
                Symbol::Provider(name) if is_root => {
                    let provider = self.provider(scope, name);
                    self.result.borrow_mut().providers.push(provider);
                }
                Symbol::Instances(of) => {
                    if let Symbol::Call(name) = &**of {
                        self.visit_call(scope, name);
                    }
                }
                _ => {}
            }
        }

        instances
    }

    fn visit_resource(
        &self,
        scope: &Rc<Scope<'a>>,
        name: &ResourceName,
        instances: &mut Vec<Instance>,
    ) {
        let Some(resource) = scope.resource(name) else {
            return;
        };

        let expanded = self.expansion(scope, Symbol::Resource(name.clone()), &resource.block);
        let expansion = match &*expanded {
            Ok(expansion) => expansion,
            Err(why) if name.mode == Mode::Managed => {
                let reason = GapReason::UnknownInstances(why.clone());
                return self.note_gap(scope, Extent::Resource(name.clone()), reason);
            }
            Err(_) => return,
        };

        let provider = self.provider_of(scope, name, resource);
        let depends_on = match name.mode {
            Mode::Data => deferral::depends_on(scope, &resource.block),
            _ => Vec::new(),
        };

        let providers = self.objects.providers();
        let schema = providers.and_then(|providers| providers.schema(&provider.source, name));
        let dynamic: Vec<&Str> = schema
            .iter()
            .flat_map(|schema| schema.dynamic_members())
            .collect();

        for round in &expansion.rounds {
            if let Some(lifecycle) = resource.lifecycle() {
                round.bound(|env| self.check(scope, lifecycle, "precondition", env));
            }

            let val = self.resource_body(scope, resource, round);
            let type_of = |name: &&Str| {
                let argument = val.entries()?.get(name)?;
                Some((Str::clone(name), argument.sure_type()?))
            };

            instances.push(Instance {
                address: Address::new(scope.path.clone(), name.clone(), round.key.clone()),
                resource: resource.clone(),
                provider: provider.clone(),
                value: val.to_value(),
                sensitive: val.sensitive_paths(&Path::default()),
                types: dynamic.iter().filter_map(type_of).collect(),
                depends_on: depends_on.clone(),
            });
        }
    }

    fn visit_output(&self, scope: &Rc<Scope<'a>>, name: &Str) {
        self.check(scope, scope.output(name), "precondition", &Env::default());

        if scope.caller.is_none() {
            let val = self.output(scope, name);
            let output = RootOutput {
                value: val.to_value(),
                ty: val.sure_type(),
                holds_secret: val.holds_sensitive(),
            };

            self.result
                .borrow_mut()
                .outputs
                .insert(name.clone(), output);
        }
    }

    fn visit_call(&self, scope: &Rc<Scope<'a>>, name: &Str) {
        match &*self.children(scope, name) {
            Ok((_, children)) => {
                for child in children {
                    self.note_broken_file(child);
                }
            }
            Err(why) => self.note_gap(
                scope,
                Extent::Call(name.clone()),
                GapReason::UnknownModule(why.clone()),
            ),
        }
    }

    pub(super) fn note_broken_file(&self, scope: &Scope) {
        let module = scope.module;
        let Some(file) = &module.broken_file else {
            return;
        };

        let resources = module.resources.keys().cloned().collect();
        let calls = module.calls.keys().cloned().collect();
        self.note_gap(
            scope,
            Extent::AllBut(resources, calls),
            GapReason::BrokenFile(file.clone()),
        );
    }

    fn note_gap(&self, scope: &Scope, extent: Extent, reason: GapReason) {
        let module = scope.path.clone();
        self.result.borrow_mut().gaps.push(Gap {
            module,
            extent,
            reason,
        });
    }

    /// Counts the unmet conditions among the blocks of one `kind` within `outer`.
    fn check(&self, scope: &Rc<Scope<'a>>, outer: &Block, kind: &str, env: &Env) {
        if self.purpose != Purpose::Checks {
            return;
        }

        let blocks = outer.body.blocks_of(kind);
        for condition in blocks.filter_map(|block| block.body.value("condition")) {
            let outcome = self.with_eval(scope, |eval| eval.eval(condition, env)?.to_bool());
            let is_met = outcome.unwrap_or(false);

            let span = &condition.span;
            let mut result = self.result.borrow_mut();
            let entry = result
                .conditions
                .entry((span.source.path.clone(), span.range.start));

            let tried = entry.or_insert_with(|| Condition {
                span: span.clone(),
                unmet: 0,
            });

            tried.unmet += usize::from(!is_met);
        }
    }
}
