//! Follows one change forwards, from expression to expression, to all that read it.

use std::collections::HashSet;
use std::path::Path;

use super::index::{Index, Namespace, NodeId, Purpose};
use super::place::{Part, Passage, Place, constant_key, select, traverse, under};
use super::{Reader, Reading, functions};
use crate::config::BlockId;
use crate::config::file_names::FilePattern;
use crate::config::syntax::{self, BinaryOp, Block, Expr, ExprKind, For};
use crate::model::Str;

/// Values that refer to each other in a cycle could nest a change without end.
const MAX_DEPTH: usize = 64;
/// Values that each hold the one before twice double the number of places.
const MAX_STEPS: usize = 1_000_000;

pub struct Flow<'i, 'a> {
    index: &'i Index<'a>,
    keeps_presence: bool,
    /// The modules in whose own text the change lies. Their other callers get it too.
    changed_modules: HashSet<usize>,
    pending: Vec<(NodeId, Place)>,
    seen: HashSet<(NodeId, Place)>,
    readers: Vec<Reader>,
}

impl<'i, 'a> Flow<'i, 'a> {
    pub fn new(index: &'i Index<'a>, keeps_presence: bool) -> Self {
        Self {
            index,
            keeps_presence,
            changed_modules: HashSet::new(),
            pending: Vec::new(),
            seen: HashSet::new(),
            readers: Vec::new(),
        }
    }

    pub fn start_at(&mut self, node: NodeId) {
        self.note_changed_module(node);
        self.take(node, Passage::Kept(Place::new()));
    }

    pub fn start_in_file(&mut self, file: &Path, place: &[Part]) {
        for &node in &self.index.file_reads {
            let ExprKind::Call { name, args, .. } = &self.index.nodes[node].expr.kind else {
                continue;
            };

            if !args
                .first()
                .is_some_and(|path| FilePattern::of(path).fits(file))
            {
                continue;
            }

            self.note_changed_module(node);
            if functions::returns_file(name) {
                self.take(node, Passage::Kept(place.to_vec()));
            } else {
                self.take(node, Passage::Used);
            }
        }
    }

    /// A path that is computed hardly ever leads to a file of variable values, so only one that names it counts.
    pub fn start_in_values_file(&mut self, file: &Path) {
        let name = file.file_name().unwrap_or_default().to_string_lossy();

        for &node in &self.index.file_reads {
            if self.index.nodes[node].expr.span.text().contains(&*name) {
                self.take(node, Passage::Used);
            }
        }
    }

    pub fn start_at_attribute(&mut self, block: BlockId, place: &[Part]) {
        for declared in self.index.resources.get(&block).into_iter().flatten() {
            let scope = &self.index.scopes[declared.scope];

            // A module outside the root's directory is there to be called from several.
            if scope.module.dir.starts_with("..") {
                self.changed_modules.insert(declared.scope);
            }

            let named = under(declared.place.clone(), place);
            self.reach(scope.namespace, &under([Part::key("resource")], &named));
            self.reach(scope.namespace, &named);
            self.reach(declared.namespace, &under([Part::key("self")], place));
        }
    }

    pub fn finish(mut self) -> Vec<Reader> {
        while let Some((node, place)) = self.pending.pop() {
            match self.index.nodes[node].parent {
                Some((parent, position)) => {
                    let passage = self.through(parent, position, place);
                    self.take(parent, passage);
                }
                None => self.deliver(node, place),
            }
        }

        self.readers
    }

    fn note_changed_module(&mut self, node: NodeId) {
        let node = &self.index.nodes[node];
        if node.expr.span.source.editable {
            self.changed_modules
                .insert(self.index.slots[node.slot].scope);
        }
    }

    /// Records what has become of the change in the value of `node`.
    fn take(&mut self, node: NodeId, passage: Passage) {
        match passage {
            Passage::Dropped => {}
            Passage::Kept(place) if place.len() <= MAX_DEPTH && self.seen.len() < MAX_STEPS => {
                if self.seen.insert((node, place.clone())) {
                    self.pending.push((node, place));
                }
            }
            Passage::Kept(_) | Passage::Used => self.report(node, Reading::Computation),
        }
    }

    fn report(&mut self, node: NodeId, reading: Reading) {
        let slot = &self.index.slots[self.index.nodes[node].slot];
        let (node, reading) = match slot.purpose {
            Purpose::Validation => (slot.root, Reading::Validation),
            _ => (node, reading),
        };

        self.readers.push(Reader {
            reading,
            owner: slot.owner.clone(),
            span: self.index.nodes[node].expr.span.clone(),
        });
    }

    /// Hands the change to the references that may see `place`, which starts with a name of `namespace`.
    fn reach(&mut self, namespace: Namespace, place: &[Part]) {
        let index = self.index;
        let constant: Vec<Str> = place.iter().map_while(Part::selector).collect();

        let shorter = (1..constant.len())
            .filter_map(|length| index.uses.get(&(namespace, constant[..length].to_vec())));
        let longer = index
            .uses
            .range((namespace, constant.clone())..)
            .take_while(|((other, name), _)| *other == namespace && name.starts_with(&constant))
            .map(|(_, nodes)| nodes);

        for &node in shorter.chain(longer).flatten() {
            if let ExprKind::Reference(_, steps) = &index.nodes[node].expr.kind {
                self.take(node, traverse(&place[1..], steps));
            }
        }
    }

    fn reach_in_module(&mut self, from: NodeId, scope: usize, place: &[Part]) {
        let scope = &self.index.scopes[scope];
        if let Some(file) = &scope.module.broken_file {
            self.readers.push(Reader {
                reading: Reading::BrokenFile,
                owner: file.to_string_lossy().into(),
                span: self.index.nodes[from].expr.span.clone(),
            });
        }

        self.reach(scope.namespace, place);
    }

    /// What the expression `parent` makes of a change in its child at `position`.
    fn through(&mut self, parent: NodeId, position: usize, place: Place) -> Passage {
        let node = &self.index.nodes[parent];

        match &node.expr.kind {
            ExprKind::Tuple(_) => Passage::Kept(under([Part::Index(position)], &place)),
            ExprKind::Object(members) if position % 2 == 1 => {
                let key = constant_key(&members[position / 2].0);
                Passage::Kept(under([key.map_or(Part::AnyKey, Part::Key)], &place))
            }
            ExprKind::Traversal(_, steps) if position == 0 => traverse(&place, steps),
            ExprKind::Conditional(_) if position > 0 => Passage::Kept(place),
            ExprKind::Template(parts) if matches!(parts[..], [syntax::Part::Interpolation(_)]) => {
                Passage::Kept(place)
            }
            ExprKind::Binary(BinaryOp::Eq | BinaryOp::NotEq, operands)
                if is_nothing(&operands[1 - position])
                    && (self.keeps_presence || !place.is_empty()) =>
            {
                Passage::Dropped
            }
            ExprKind::For(each) => self.through_loop(each, node.namespace, position, &place),
            ExprKind::Call {
                name,
                args,
                expand_last,
            } => {
                let is_expanded = *expand_last && position + 1 == args.len();
                let in_argument = match &**name {
                    _ if !is_expanded => Passage::Kept(place),
                    "merge" | "concat" | "setunion" => select(&place, None),
                    _ => Passage::Used,
                };

                match in_argument {
                    Passage::Kept(place) => {
                        functions::passage(name, args, position, place, self.keeps_presence)
                    }
                    other => other,
                }
            }
            _ => Passage::Used,
        }
    }

    /// The children of a loop are its collection, its value, and then its key and condition.
    fn through_loop(
        &mut self,
        each: &For,
        namespace: Namespace,
        position: usize,
        place: &[Part],
    ) -> Passage {
        match (position, place.split_first()) {
            (0, Some((element, within))) => {
                let key = each.key_name.iter().filter(|_| *element == Part::Member);
                for name in key.chain([&each.value_name]) {
                    self.reach(namespace, &under([Part::key(name)], within));
                }

                Passage::Dropped
            }
            (1, _) => {
                let key = each.key.as_ref().map(|_| Part::AnyKey);
                let index = (key.is_none() || each.grouping).then_some(Part::AnyIndex);
                Passage::Kept(under(key.into_iter().chain(index), place))
            }
            _ => Passage::Used,
        }
    }

    /// The change has arrived in a whole expression.
    fn deliver(&mut self, root: NodeId, place: Place) {
        let index = self.index;
        let slot = &index.slots[index.nodes[root].slot];
        let named = |kind: &str, name: &str, place: &[Part]| {
            under([Part::key(kind), Part::key(name)], place)
        };

        match (&slot.purpose, place.split_first()) {
            (Purpose::Local(name), _) => {
                self.reach_in_module(root, slot.scope, &named("local", name, &place))
            }
            (Purpose::Variable(scope, variable), _) => {
                let place = named("var", &variable.labels[0], &converted(variable, &place));
                self.reach_in_module(root, *scope, &place);
            }
            (Purpose::OptionalDefault(variable, filled), _) => {
                let within = converted(variable, &under(filled.clone(), &place));
                self.reach_in_module(
                    root,
                    slot.scope,
                    &named("var", &variable.labels[0], &within),
                );
            }
            (Purpose::Output(name), _) => {
                let caller = &index.scopes[slot.scope].caller;
                if caller.is_none() || self.changed_modules.contains(&slot.scope) {
                    self.report(root, Reading::Output);
                }

                if let Some((caller, outputs)) = caller {
                    let output = under([Part::key(name)], &place);
                    self.reach_in_module(root, *caller, &under(outputs.clone(), &output));
                }
            }
            // The elements of a set are the keys of the instances.
            (Purpose::Instances(namespace), Some((element, within))) if !element.is_element() => {
                self.reach(*namespace, &named("each", "value", within));
            }
            (
                Purpose::Blocks {
                    namespace,
                    iterator,
                    ..
                },
                Some((element, within)),
            ) => {
                self.reach(*namespace, &named(iterator, "value", within));
                if *element == Part::Member {
                    self.reach(*namespace, &named(iterator, "key", within));
                }
            }
            (
                Purpose::Argument(block, argument)
                | Purpose::Blocks {
                    made: (block, argument),
                    ..
                },
                _,
            ) => {
                let parts = argument
                    .iter()
                    .chain(&place)
                    .filter(|part| !part.is_element());

                let names = parts.map_while(Part::selector).collect();
                self.report(root, Reading::Argument(*block, names));
            }
            _ => self.report(root, Reading::Computation),
        }
    }
}

/// Null, or the empty string.
fn is_nothing(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Null) || expr.as_text().is_some_and(|text| text.is_empty())
}

/// The place after conversion to the variable's type, which makes sets of some lists.
fn converted(variable: &Block, place: &[Part]) -> Place {
    let mut ty = variable.body.value("type");

    let convert = |part: &Part| {
        let (name, inner) = constructor(ty);
        ty = match (name, inner.map(|inner| &inner.kind), part) {
            ("object", Some(ExprKind::Object(members)), Part::Key(key)) => members
                .iter()
                .find(|(name, _)| name.as_text() == Some(key))
                .map(|(_, member)| member),
            ("tuple", Some(ExprKind::Tuple(items)), Part::Index(index)) => items.get(*index),
            _ => inner,
        };

        if name == "set" {
            Part::Member
        } else {
            part.clone()
        }
    };

    place.iter().map(convert).collect()
}

/// `list` and `string`, for `list(string)` or `optional(list(string))`.
fn constructor(ty: Option<&Expr>) -> (&str, Option<&Expr>) {
    match ty.map(|ty| &ty.kind) {
        Some(ExprKind::Call { name, args, .. }) if &**name == "optional" => {
            constructor(args.first())
        }
        Some(ExprKind::Call { name, args, .. }) => (name, args.first()),
        _ => ("", None),
    }
}
