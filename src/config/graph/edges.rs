//! Makes the nodes and edges of a tree of modules.

use super::references::{self, Reference};
use super::{Graph, ModuleId, Node, NodeId};
use crate::config::module::{Call, Module};
use crate::config::provider_names;
use crate::config::refactoring::Endpoint;
use crate::config::symbol::{ProviderName, Symbol};
use crate::config::syntax::{Block, Body};
use crate::model::{Mode, Str};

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
        let place = Place {
            id,
            module: root,
            caller: None,
        };

        self.add_edges(&place);
        for (position, statement) in root.statements.iter().enumerate() {
            if &*statement.kind == "import" {
                self.add_import(&place, position, statement);
            }
        }
    }

    /// The resource waits for all that its `import` block refers to.
    fn add_import(&mut self, root: &Place, position: usize, import: &Block) -> Option<()> {
        let to = import.body.value("to")?;
        let node = self.block_of(&Endpoint::read(to)?.address()?)?;
        self.imports.entry(node).or_default().push(position);

        let arguments = ["for_each", "id", "identity"].map(|name| import.body.value(name));
        for expr in arguments.into_iter().flatten().chain(to.children()) {
            self.refer(node, root, references::in_expr(root.module, expr));
        }

        Some(())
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
            self.note_order_only(node, place, &output.body);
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

            self.note_order_only(node, place, &resource.block.body);
            if name.mode == Mode::Data {
                self.note_depends_on(node, place, &resource.block.body);
                if resource
                    .lifecycle()
                    .is_some_and(|block| !block.body.blocks.is_empty())
                {
                    self.with_conditions.insert(node);
                }
            }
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
        self.note_depends_on(instances, place, body);
        self.note_order_only(instances, place, body);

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

    fn note_depends_on(&mut self, node: NodeId, place: &Place, body: &Body) {
        if let Some(list) = body.value("depends_on") {
            let named = self.targets(place, &references::in_expr(place.module, list));
            self.depends_on.insert(node, named);
        }
    }

    fn note_order_only(&mut self, node: NodeId, place: &Place, body: &Body) {
        let has_lifecycle = body.blocks_of("lifecycle").next().is_some();
        if !has_lifecycle && body.attribute("depends_on").is_none() {
            return;
        }

        let all = self.targets(place, &references::in_block(place.module, body));
        let read = self.targets(place, &references::for_values(place.module, body));
        let unread = all.into_iter().filter(|target| !read.contains(target));
        self.order_only.extend(unread.map(|target| (node, target)));
    }

    /// `references` were written in `place`.
    fn refer(&mut self, node: NodeId, place: &Place, references: Vec<Reference>) {
        for target in self.targets(place, &references) {
            self.nodes.add_edge(node, target, ());
        }

        for reference in references {
            if let Reference::File(pattern) = reference {
                self.file_readers.push((node, pattern));
            }
        }
    }

    fn targets(&self, place: &Place, references: &[Reference]) -> Vec<NodeId> {
        let target = |reference: &Reference| match reference {
            Reference::Own(symbol) => self.find(place.id, symbol.clone()),
            Reference::Output { call, output } => {
                self.find(self.called(place.id, call)?, Symbol::Output(output.clone()))
            }
            Reference::File(_) => None,
        };

        let mut targets: Vec<NodeId> = references.iter().filter_map(target).collect();
        targets.sort_unstable();
        targets.dedup();
        targets
    }
}
