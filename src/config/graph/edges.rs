//! Makes the nodes and edges of a tree of modules.

use super::references::{self, Reference};
use super::{Graph, ModuleId, Node, NodeId};
use crate::config::module::{Call, Module};
use crate::config::provider_names;
use crate::config::symbol::{ProviderName, Symbol};
use crate::model::Str;

/// The arguments of a module call that all within it depends on.
const CALL_ARGUMENTS: [&str; 3] = ["count", "for_each", "depends_on"];

/// A module, and how it is reached.
#[derive(Clone, Copy)]
struct Place<'a> {
    id: ModuleId,
    module: &'a Module,
    caller: Option<(&'a Place<'a>, &'a Call)>,
}

impl Graph {
    pub(super) fn add_root(&mut self, root: &Module) {
        let id = self.add_nodes(root, None);
        self.add_edges(&Place {
            id,
            module: root,
            caller: None,
        });
    }

    /// Nodes that do not depend on each other are evaluated in the order in which they are added here.
    fn add_nodes(&mut self, module: &Module, caller: Option<(ModuleId, Str)>) -> ModuleId {
        let id = ModuleId(self.modules.callers.len());
        self.modules
            .by_call
            .extend(caller.clone().map(|call| (call, id)));

        self.modules.callers.push(caller);
        self.modules
            .by_dir
            .entry(module.dir.clone())
            .or_default()
            .push(id);

        for (name, variable) in &module.variables {
            self.add_node(id, Symbol::Variable(name.clone()));
            if variable.body.blocks_of("validation").next().is_some() {
                self.add_node(id, Symbol::Validation(name.clone()));
            }
        }

        let providers = module.providers.keys().cloned().map(Symbol::Provider);
        let resources = module.resources.keys().cloned().map(Symbol::Resource);
        let locals = module.locals.keys().cloned().map(Symbol::Local);
        let outputs = module.outputs.keys().cloned().map(Symbol::Output);
        for symbol in providers.chain(resources).chain(locals).chain(outputs) {
            self.add_node(id, symbol);
        }

        for (name, call) in &module.calls {
            self.add_node(id, Symbol::instances_of_call(name));
            if let Ok(child) = &call.module {
                self.add_nodes(child, Some((id, name.clone())));
            }

            self.add_node(id, Symbol::Call(name.clone()));
        }

        id
    }

    /// Gives the node that there is, if there is one.
    fn add_node(&mut self, module: ModuleId, symbol: Symbol) -> NodeId {
        let entry = self.ids.entry(Node { module, symbol });
        *entry.or_insert_with_key(|node| self.nodes.add_node(node.clone()))
    }

    fn add_edges(&mut self, place: &Place) {
        let module = place.module;

        for name in module.variables.keys() {
            self.add_variable(place, name);
        }

        for (name, local) in &module.locals {
            let node = self.member(place, Symbol::Local(name.clone()));
            self.refer(node, place, references::in_expr(module, &local.value));
        }

        for (name, output) in &module.outputs {
            let node = self.member(place, Symbol::Output(name.clone()));
            self.refer(node, place, references::in_block(module, &output.body));
        }

        for (name, provider) in &module.providers {
            let node = self.member(place, Symbol::Provider(name.clone()));
            self.refer(node, place, references::in_block(module, &provider.body));
        }

        for (name, resource) in &module.resources {
            let node = self.member(place, Symbol::Resource(name.clone()));
            self.refer(
                node,
                place,
                references::in_block(module, &resource.block.body),
            );

            self.use_provider(node, place, &provider_names::of_resource(name, resource));
        }

        for (name, call) in &module.calls {
            self.add_call(place, name, call);
        }
    }

    fn add_variable(&mut self, place: &Place, name: &Str) {
        let node = self.member(place, Symbol::Variable(name.clone()));
        if let Some((caller, call)) = place.caller
            && let Some(argument) = call.block.body.value(name)
        {
            self.refer(node, caller, references::in_expr(caller.module, argument));
        }

        for validation in place.module.variables[name].body.blocks_of("validation") {
            let checker = self.add_node(place.id, Symbol::Validation(name.clone()));
            self.nodes.add_edge(checker, node, ());
            self.refer(
                checker,
                place,
                references::in_block(place.module, &validation.body),
            );
        }
    }

    fn add_call(&mut self, place: &Place, name: &Str, call: &Call) {
        let body = &call.block.body;
        let instances = self.add_node(place.id, Symbol::instances_of_call(name));
        let whole = self.member(place, Symbol::Call(name.clone()));
        self.nodes.add_edge(whole, instances, ());
        self.wait_for_call(instances, place);

        let arguments = CALL_ARGUMENTS
            .iter()
            .filter_map(|argument| body.value(argument));

        let enabled = body
            .blocks_of("lifecycle")
            .filter_map(|block| block.body.value("enabled"));

        for expr in arguments.chain(enabled) {
            self.refer(instances, place, references::in_expr(place.module, expr));
        }

        if let (Some(id), Ok(module)) = (self.called(place.id, name), &call.module) {
            self.add_edges(&Place {
                id,
                module,
                caller: Some((place, call)),
            });
        }
    }

    /// The node of a declaration. It waits for its module's instances, and the module as a whole waits for it.
    fn member(&mut self, place: &Place, symbol: Symbol) -> NodeId {
        let node = self.add_node(place.id, symbol);
        self.wait_for_call(node, place);

        if let Some((caller, name)) = self.caller_of(place.id).cloned() {
            let whole = self.add_node(caller, Symbol::Call(name));
            self.nodes.add_edge(whole, node, ());
        }

        node
    }

    fn wait_for_call(&mut self, node: NodeId, place: &Place) {
        if let Some((caller, name)) = self.caller_of(place.id).cloned() {
            let instances = self.add_node(caller, Symbol::instances_of_call(&name));
            self.nodes.add_edge(node, instances, ());
        }
    }

    /// An empty provider block stands in for the caller's, so each on the way up counts.
    fn use_provider(&mut self, node: NodeId, place: &Place, name: &ProviderName) {
        if let Some(provider) = self.find(place.id, Symbol::Provider(name.clone())) {
            self.nodes.add_edge(node, provider, ());
        }

        if let Some((caller, call)) = place.caller {
            let outer = provider_names::in_caller(name, place.module, &call.block, caller.module);
            self.use_provider(node, caller, &outer);
        }
    }

    /// `references` were written in `place`.
    fn refer(&mut self, node: NodeId, place: &Place, references: Vec<Reference>) {
        let mut targets = Vec::new();
        for reference in references {
            match reference {
                Reference::Own(symbol) => targets.extend(self.find(place.id, symbol)),
                Reference::Output { call, output } => {
                    let child = self.called(place.id, &call);
                    targets
                        .extend(child.and_then(|child| self.find(child, Symbol::Output(output))));
                }
                Reference::File(pattern) => self.file_readers.push((node, pattern)),
            }
        }

        targets.sort_unstable();
        targets.dedup();
        for target in targets {
            self.nodes.add_edge(node, target, ());
        }
    }
}
