//! Walks a configuration to build its index.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use super::index::{Declared, Index, Namespace, Node, NodeId, Purpose, Scope, Slot};
use super::place::{Part, Place, constant_selector, optional_defaults, under};
use crate::config::file_names::reads_file;
use crate::config::module::{Call, Module};
use crate::config::syntax::{Block, Body, Expr, ExprKind};
use crate::config::variable_sources::Assignment;
use crate::config::{BlockId, Configuration, Resource};
use crate::model::{Mode, ResourceName, Str};

/// Where an expression stands.
#[derive(Clone)]
struct Context {
    scope: usize,
    owner: Rc<str>,
    /// The names that blocks and loops have bound, innermost last.
    bound: Vec<(Str, Namespace)>,
}

/// Arguments that name things, and read no value.
const NAMING: [&str; 5] = [
    "depends_on",
    "provider",
    "providers",
    "ignore_changes",
    "replace_triggered_by",
];

impl Context {
    fn binding(&self, names: impl IntoIterator<Item = Str>, namespace: Namespace) -> Self {
        let mut inner = self.clone();
        inner
            .bound
            .extend(names.into_iter().map(|name| (name, namespace)));

        inner
    }
}

impl<'a> Index<'a> {
    pub fn new(config: &'a Configuration) -> Self {
        let mut index = Self::default();
        let root = index.add_module(&config.root, None, String::new());

        for (name, assignment) in &config.assignments {
            let Assignment::File(attribute) = assignment else {
                continue;
            };

            let context = index.context(root, format_args!("var.{name}"));
            match config.root.variables.get(name) {
                Some(variable) => index.add(
                    &context,
                    &attribute.value,
                    Purpose::Variable(root, variable),
                ),
                None => index.add(&context, &attribute.value, Purpose::Other),
            };
        }

        for nodes in index.files.values_mut().flat_map(BTreeMap::values_mut) {
            nodes.sort_by_key(|node| (index.nodes[*node].expr.span.range.start, *node));
        }

        index
    }

    fn new_namespace(&mut self) -> Namespace {
        self.namespaces += 1;
        self.namespaces
    }

    fn context(&self, scope: usize, name: impl std::fmt::Display) -> Context {
        Context {
            scope,
            owner: format!("{}{name}", self.scopes[scope].prefix).into(),
            bound: Vec::new(),
        }
    }

    fn add_module(
        &mut self,
        module: &'a Module,
        caller: Option<(usize, Place)>,
        prefix: String,
    ) -> usize {
        let scope = self.scopes.len();
        let namespace = self.new_namespace();
        self.scopes.push(Scope {
            module,
            namespace,
            caller,
            prefix,
        });

        for (name, variable) in &module.variables {
            self.add_variable(scope, name, variable);
        }

        for (name, local) in &module.locals {
            let context = self.context(scope, format_args!("local.{name}"));
            self.add(&context, &local.value, Purpose::Local(name.clone()));
        }

        for (name, output) in &module.outputs {
            let context = self.context(scope, format_args!("output.{name}"));
            if let Some(value) = output.body.value("value") {
                self.add(&context, value, Purpose::Output(name.clone()));
            }

            self.add_others(&context, &output.body, &["value", "type"]);
        }

        for (name, resource) in &module.resources {
            self.add_resource(scope, name, resource);
        }

        for (name, call) in &module.calls {
            self.add_call(scope, name, call);
        }

        let blocks = module.providers.values().chain(&module.checks);
        for block in blocks.chain(&module.backend).chain(&module.statements) {
            let name = block
                .labels
                .iter()
                .fold(block.kind.to_string(), |name, label| {
                    format!("{name}.{label}")
                });

            let context = self.context(scope, name);
            self.add_statement(&context, block);
        }

        for body in &module.encryption {
            let context = self.context(scope, "encryption");
            self.add_others(&context, body, &[]);
        }

        scope
    }

    /// The addresses in `moved`, `removed` and `import` read no object, though their keys may read values.
    fn add_statement(&mut self, context: &Context, block: &'a Block) {
        let addresses: &[&str] = if block.labels.is_empty() {
            &["from", "to"]
        } else {
            &[]
        };

        let written = addresses.iter().filter_map(|name| block.body.value(name));
        for key in written.flat_map(Expr::children) {
            self.add(context, key, Purpose::Other);
        }

        self.add_others(context, &block.body, addresses);
    }

    fn add_variable(&mut self, scope: usize, name: &Str, variable: &'a Block) {
        let context = self.context(scope, format_args!("var.{name}"));
        if let Some(default) = variable.body.value("default") {
            self.add(&context, default, Purpose::Variable(scope, variable));
        }

        if let Some(ty) = variable.body.value("type") {
            // What the defaults do not cover must not pass for unread.
            self.add(&context, ty, Purpose::Other);
            for (place, default) in optional_defaults(ty) {
                self.add(&context, default, Purpose::OptionalDefault(variable, place));
            }
        }

        let validations = variable.body.blocks_of("validation");
        for condition in validations.filter_map(|block| block.body.value("condition")) {
            let root = self.add(&context, condition, Purpose::Validation);
            let is_foreign = |node: &Node| match &node.expr.kind {
                ExprKind::Reference(root, steps)
                    if node.namespace == self.scopes[scope].namespace =>
                {
                    &**root != "var"
                        || steps.first().and_then(constant_selector).as_ref() != Some(name)
                }
                _ => false,
            };

            if self.nodes[root..].iter().any(is_foreign) {
                self.slots[self.nodes[root].slot].purpose = Purpose::Other;
            }
        }
    }

    fn add_resource(&mut self, scope: usize, name: &ResourceName, resource: &'a Resource) {
        let body = &resource.block.body;
        let namespace = self.new_namespace();
        let context = self.add_repetition(&self.context(scope, name), body, namespace);

        let mode = (name.mode != Mode::Managed).then(|| Part::Key(resource.block.kind.clone()));
        let names = [&name.type_name, &name.name].map(|name| Part::key(name));
        self.resources
            .entry(resource.id())
            .or_default()
            .push(Declared {
                scope,
                place: mode
                    .into_iter()
                    .chain(names)
                    .chain(any_instance(body))
                    .collect(),
                namespace,
            });

        self.add_arguments(&context, body, resource.id(), &[]);
    }

    /// Adds `count` and `for_each`, and gives the context of the rest of the block.
    fn add_repetition(
        &mut self,
        context: &Context,
        body: &'a Body,
        namespace: Namespace,
    ) -> Context {
        if let Some(count) = body.value("count") {
            let root = self.add(context, count, Purpose::Other);
            self.collections.insert(namespace, root);
        }

        if let Some(each) = body.value("for_each") {
            let root = self.add(context, each, Purpose::Instances(namespace));
            self.collections.insert(namespace, root);
        }

        context.binding(["each", "count", "self"].map(Str::from), namespace)
    }

    fn add_arguments(&mut self, context: &Context, body: &'a Body, id: BlockId, place: &[Part]) {
        let is_top = place.is_empty();

        for attribute in &body.attributes {
            let name = &*attribute.name;
            if !(is_top && (NAMING.contains(&name) || matches!(name, "count" | "for_each"))) {
                let place = under(place.to_vec(), &[Part::key(name)]);
                self.add(context, &attribute.value, Purpose::Argument(id, place));
            }
        }

        for block in &body.blocks {
            let nested = [Part::key(block.effective_kind()), Part::AnyIndex];
            let place = under(place.to_vec(), &nested);
            match &*block.kind {
                "lifecycle" | "provisioner" | "connection" if is_top => {
                    self.add_others(context, &block.body, &[])
                }
                "dynamic" => self.add_dynamic(context, block, id, &place),
                _ => self.add_arguments(context, &block.body, id, &place),
            }
        }
    }

    fn add_dynamic(&mut self, context: &Context, block: &'a Block, id: BlockId, place: &[Part]) {
        let iterator = match block.body.value("iterator").map(|expr| &expr.kind) {
            Some(ExprKind::Reference(name, _)) => name,
            _ => block.effective_kind(),
        };

        let namespace = self.new_namespace();
        if let Some(each) = block.body.value("for_each") {
            let purpose = Purpose::Blocks {
                namespace,
                iterator: iterator.clone(),
                made: (id, place.to_vec()),
            };

            let root = self.add(context, each, purpose);
            self.collections.insert(namespace, root);
        }

        let inner = context.binding([iterator.clone()], namespace);
        if let Some(labels) = block.body.value("labels") {
            self.add(&inner, labels, Purpose::Other);
        }

        for content in block.body.blocks_of("content") {
            self.add_arguments(&inner, &content.body, id, place);
        }
    }

    fn add_call(&mut self, scope: usize, name: &Str, call: &'a Call) {
        let body = &call.block.body;
        let namespace = self.new_namespace();
        let outer = self.context(scope, format_args!("module.{name}"));
        let context = self.add_repetition(&outer, body, namespace);

        let outputs = under(
            [Part::key("module"), Part::key(name)],
            any_instance(body).as_slice(),
        );

        let child = call.module.as_ref().ok().map(|module| {
            let prefix = format!("{}.", context.owner);
            self.add_module(module, Some((scope, outputs)), prefix)
        });

        for attribute in &body.attributes {
            let name = &*attribute.name;
            if matches!(name, "count" | "for_each" | "depends_on" | "providers") {
                continue;
            }

            let variable = child.and_then(|child| {
                let module = self.scopes[child].module;
                Some(Purpose::Variable(child, module.variables.get(name)?))
            });

            self.add(
                &context,
                &attribute.value,
                variable.unwrap_or(Purpose::Other),
            );
        }

        for block in &body.blocks {
            self.add_others(&context, &block.body, &[]);
        }
    }

    /// A body whose every use of a value counts.
    fn add_others(&mut self, context: &Context, body: &'a Body, skipped: &[&str]) {
        for attribute in &body.attributes {
            let name = &*attribute.name;
            if !NAMING.contains(&name) && !skipped.contains(&name) {
                self.add(context, &attribute.value, Purpose::Other);
            }
        }

        for block in &body.blocks {
            self.add_others(context, &block.body, &[]);
        }
    }

    fn add(&mut self, context: &Context, expr: &'a Expr, purpose: Purpose<'a>) -> NodeId {
        let root = self.nodes.len();
        let defined = match &purpose {
            Purpose::Local(name) => Some((context.scope, "local", name.clone())),
            Purpose::Variable(scope, variable) => Some((*scope, "var", variable.labels[0].clone())),
            Purpose::Output(_) => self.scopes[context.scope]
                .caller
                .as_ref()
                .and_then(|(caller, place)| Some((*caller, "module", place.get(1)?.selector()?))),
            _ => None,
        };

        if let Some(name) = defined {
            self.definitions.entry(name).or_default().push(root);
        }

        self.slots.push(Slot {
            root,
            scope: context.scope,
            owner: context.owner.clone(),
            purpose,
        });

        self.add_node(context, expr, None);
        root
    }

    fn add_node(&mut self, context: &Context, expr: &'a Expr, parent: Option<(NodeId, usize)>) {
        let id = self.nodes.len();
        let slot = self.slots.len() - 1;
        let namespace = self.note_names(context, expr, id);
        self.nodes.push(Node {
            expr,
            parent,
            slot,
            end: id,
            namespace,
        });

        // A JSON string with escapes is parsed as a copy, whose offsets are not the file's.
        let source = &expr.span.source;
        if Arc::ptr_eq(source, &self.nodes[self.slots[slot].root].expr.span.source) {
            let scopes = self.files.entry(&source.path).or_default();
            scopes.entry(context.scope).or_default().push(id);
        }

        let in_loop = match &expr.kind {
            ExprKind::For(each) => {
                let names = each.key_name.iter().chain([&each.value_name]).cloned();
                Some(context.binding(names, namespace))
            }
            _ => None,
        };

        for (position, child) in expr.children().into_iter().enumerate() {
            // A loop's first child is its collection.
            let context = in_loop.as_ref().filter(|_| position > 0).unwrap_or(context);
            self.add_node(context, child, Some((id, position)));
        }

        self.nodes[id].end = self.nodes.len();
    }

    /// Records what the node uses or binds, and gives its namespace.
    fn note_names(&mut self, context: &Context, expr: &Expr, id: NodeId) -> Namespace {
        let of_module = self.scopes[context.scope].namespace;

        match &expr.kind {
            ExprKind::Reference(root, steps) => {
                let bound = context.bound.iter().rfind(|(name, _)| name == root);
                let namespace = bound.map_or(of_module, |(_, namespace)| *namespace);

                let constant = steps.iter().map_while(constant_selector);
                let name: Vec<Str> = [root.clone()].into_iter().chain(constant).collect();
                self.names_workspace |= matches!(&**root, "terraform" | "tofu")
                    && name.get(1).is_some_and(|member| &**member == "workspace");

                self.uses.entry((namespace, name)).or_default().push(id);
                namespace
            }
            ExprKind::For(_) => {
                let namespace = self.new_namespace();
                self.collections.insert(namespace, id + 1);
                namespace
            }
            ExprKind::Call { name, .. } if reads_file(name) => {
                self.file_reads.push(id);
                of_module
            }
            _ => of_module,
        }
    }
}

/// The step from a repeated block to one of its instances.
fn any_instance(body: &Body) -> Option<Part> {
    let counted = body.attribute("count").map(|_| Part::AnyIndex);
    counted.or(body.attribute("for_each").map(|_| Part::AnyKey))
}
