//! Changes to the model, each of which leaves it valid.

use fastrand::Rng;

use super::generator::{Generator, Place};
use super::kinds::{Kind, NULL_RESOURCE, RANDOM_INTEGER, READ_FILE, REMOTE_STATE, REPLACED};
use super::model::{Attribute, Block, Expression, Id, Repetition, Statement};
use super::render::braces;

/// Returns the address or the file that it changed.
pub type Edit = fn(&mut Generator) -> String;

/// Each of these is made twice for a seed.
const EDITS: &[(&str, Edit)] = &[
    ("change an expression", change_expression),
    ("make a value unstable", make_unstable),
    ("change a file that is read", change_read_file),
    ("change the listed keys", change_listed_keys),
    ("toggle a sensitive variable", toggle_sensitive_variable),
    ("toggle a sensitive output", toggle_sensitive_output),
    ("add a block", add_block),
    ("add an output", add_output),
    ("add a module", add_module),
    ("remove a block", remove_block),
    ("remove an output", remove_output),
    ("forget", forget),
    ("import", import),
    ("change the number of instances", change_instances),
    ("change the kind of repetition", change_repetition),
    ("rename", rename),
    ("rename with moved", rename_with_moved),
    ("move to a key", move_to_key),
    ("move to another type", move_to_another_type),
    ("move into a module", move_into_module),
    ("toggle depends_on", toggle_depends_on),
    ("toggle a postcondition", toggle_postcondition),
    ("ignore a change", ignore_change),
    ("add replace_triggered_by", add_trigger),
    ("replace with create_before_destroy", create_before_destroy),
];

/// These set off the changes that travel along the graph, and defer reads.
const LITERALS_IN_A_ROUND: usize = 10;

/// The named edits of each round.
pub fn deal(rng: &mut Rng, rounds: usize) -> Vec<Vec<(&'static str, Edit)>> {
    let mut deck = EDITS.repeat(2);
    rng.shuffle(&mut deck);

    let literal: (&str, Edit) = ("change a literal", change_literal);
    let mut hands = vec![vec![literal; LITERALS_IN_A_ROUND]; rounds];
    for (index, edit) in deck.into_iter().enumerate() {
        hands[index % rounds].push(edit);
    }

    hands
}

impl Generator {
    pub fn edit(&mut self, edit: Edit) -> String {
        let subject = edit(self);
        self.configuration.spread_sensitivity();
        subject
    }

    /// After an apply, people delete some `moved`, `removed` and `import` blocks and leave others.
    pub fn tidy_statements(&mut self) {
        self.configuration.statements.retain(|_| self.rng.bool());
    }

    #[track_caller]
    fn pick(&mut self, fits: impl Fn(&Block) -> bool) -> Id {
        let configuration = &self.configuration;

        let candidates: Vec<Id> = configuration
            .blocks
            .iter()
            .filter(|block| fits(block) && !configuration.is_pinned(block.id))
            .map(|block| block.id)
            .collect();

        self.rng.choice(candidates).expect("no block fits the edit")
    }

    /// Before a block of the root module.
    fn pick_root_place(&mut self) -> Place {
        let next = self.pick(|block| block.module.is_none());
        self.place_of(next)
    }

    fn block(&mut self, id: Id) -> &mut Block {
        self.configuration.block_mut(id)
    }

    fn address(&self, id: Id) -> String {
        self.configuration.block(id).address()
    }

    /// Writes a `moved` block in the module of the first of `pins`.
    fn declare_move(&mut self, from: &str, to: &str, pins: Vec<Id>) -> String {
        let statement = Statement {
            module: self.block(pins[0]).module,
            text: braces("moved", &[format!("from = {from}"), format!("to = {to}")]),
            pins,
        };
        self.configuration.statements.push(statement);

        format!("{from} to {to}")
    }
}

fn is_movable(block: &Block) -> bool {
    block.kind.is_resource() || block.kind == Kind::Call
}

fn is_root_output(block: &Block) -> bool {
    block.kind == Kind::Output && block.module.is_none()
}

fn change_literal(generator: &mut Generator) -> String {
    let id = generator.pick(|block| block.kind != Kind::Call && block.value.has_literal());
    let word = generator.word();

    for leaf in generator.block(id).value.leaves_mut() {
        if let Expression::Literal(text) = leaf {
            text.clone_from(&word);
        }
    }

    generator.address(id)
}

fn change_expression(generator: &mut Generator) -> String {
    let id = generator.pick(|block| block.kind.is_resource() || block.kind == Kind::Local);

    generator.block(id).value = generator.expression(generator.place_of(id));
    generator.address(id)
}

fn make_unstable(generator: &mut Generator) -> String {
    let id = generator.pick(|block| block.kind.is_resource() || block.kind == Kind::Local);
    let call = generator.rng.choice(["timestamp()", "uuid()"]).unwrap();

    generator.block(id).value = Expression::Unstable(call);
    generator.address(id)
}

fn change_read_file(generator: &mut Generator) -> String {
    let id = generator.pick(|block| block.kind == READ_FILE || block.kind == REMOTE_STATE);

    generator.block(id).file_content = generator.word();
    generator.address(id)
}

fn change_listed_keys(generator: &mut Generator) -> String {
    add_or_remove_key(&mut generator.configuration.listed_keys);
    "keys.txt".into()
}

/// Leaves at least one.
fn add_or_remove_key(keys: &mut Vec<&'static str>) {
    match keys[..] {
        ["a"] => keys.push("b"),
        [_] => keys.push("a"),
        _ => keys.truncate(1),
    }
}

fn toggle_sensitive_variable(generator: &mut Generator) -> String {
    let id = generator.pick(|block| matches!(block.kind, Kind::Variable | Kind::Argument));

    generator.block(id).is_sensitive ^= true;
    generator.address(id)
}

fn toggle_sensitive_output(generator: &mut Generator) -> String {
    let id = generator.pick(|block| block.kind == Kind::Output);

    generator.block(id).is_sensitive ^= true;
    generator.address(id)
}

fn add_block(generator: &mut Generator) -> String {
    let next = generator.pick(|block| block.kind != Kind::Argument);
    let kind = generator.plain_kind();

    let id = generator.add(kind, generator.place_of(next));
    generator.address(id)
}

fn add_output(generator: &mut Generator) -> String {
    let place = generator.pick_root_place();

    let id = generator.add(Kind::Output, place);
    generator.address(id)
}

fn add_module(generator: &mut Generator) -> String {
    let place = generator.pick_root_place();

    let id = generator.add(Kind::Call, place);
    generator.address(id)
}

fn remove_block(generator: &mut Generator) -> String {
    let id = generator.pick(|block| block.kind.has_instances());
    let address = generator.address(id);

    generator.configuration.remove(id);
    address
}

fn remove_output(generator: &mut Generator) -> String {
    let id = generator.pick(is_root_output);
    let address = generator.address(id);

    generator.configuration.remove(id);
    address
}

fn forget(generator: &mut Generator) -> String {
    let id = generator.pick(is_movable);
    let address = generator.address(id);

    let body = [
        format!("from = {address}"),
        braces("lifecycle", &["destroy = false".into()]),
    ];
    let statement = Statement {
        module: generator.block(id).module,
        text: braces("removed", &body),
        pins: Vec::new(),
    };

    generator.configuration.remove(id);
    generator.configuration.statements.push(statement);
    address
}

/// The imported object either is as configured, or has another seed and must be replaced.
fn import(generator: &mut Generator) -> String {
    let place = generator.pick_root_place();
    let id = generator.insert(RANDOM_INTEGER, Expression::Literal("same".into()), place);
    generator.add_witness(id, place);

    let address = generator.address(id);
    let seed = generator.rng.choice(["same", "other"]).unwrap();
    let body = [
        format!("to = {address}"),
        format!(r#"id = "7,1,1000,{seed}""#),
    ];

    generator.configuration.statements.push(Statement {
        module: None,
        text: braces("import", &body),
        pins: vec![id],
    });
    address
}

fn change_instances(generator: &mut Generator) -> String {
    let id = generator.pick(|block| {
        matches!(
            block.repetition,
            Repetition::Count(_) | Repetition::ForEach(_)
        )
    });
    let grows = generator.rng.bool();

    match &mut generator.block(id).repetition {
        Repetition::Count(count) if grows || *count == 0 => *count += 1,
        Repetition::Count(count) => *count -= 1,
        Repetition::ForEach(keys) => add_or_remove_key(keys),
        Repetition::Single | Repetition::Listed => unreachable!(),
    }

    generator.address(id)
}

/// With no `moved` block. Terraform moves a resource to and from index 0 by itself.
fn change_repetition(generator: &mut Generator) -> String {
    let id = generator.pick(is_movable);
    let module = generator.block(id).module;

    generator.block(id).repetition = match generator.block(id).repetition {
        Repetition::Single => generator.repetition(module),
        _ => Repetition::Single,
    };
    generator.address(id)
}

fn rename(generator: &mut Generator) -> String {
    let id = generator.pick(|block| block.kind.has_instances());
    let from = generator.address(id);

    generator.block(id).name += "_renamed";
    from
}

fn rename_with_moved(generator: &mut Generator) -> String {
    let id = generator.pick(is_movable);
    let from = generator.address(id);

    generator.block(id).name += "_moved";
    generator.declare_move(&from, &generator.address(id), vec![id])
}

fn move_to_key(generator: &mut Generator) -> String {
    let id = generator.pick(|block| is_movable(block) && block.repetition == Repetition::Single);
    let from = generator.address(id);

    generator.block(id).repetition = Repetition::ForEach(vec!["a", "b"]);
    generator.declare_move(&from, &format!(r#"{from}["a"]"#), vec![id])
}

fn move_to_another_type(generator: &mut Generator) -> String {
    let id = generator.pick(|block| block.kind == NULL_RESOURCE);
    let from = generator.address(id);

    generator.block(id).kind = REPLACED;
    generator.declare_move(&from, &generator.address(id), vec![id])
}

/// Wraps a resource in a new module, which takes its value as an argument and gives its attributes as outputs.
fn move_into_module(generator: &mut Generator) -> String {
    let id = generator.pick(|block| {
        let is_single = block.repetition == Repetition::Single;
        block.kind.is_resource() && !block.kind.writes_a_file() && is_single
    });

    let unused = generator.literal();
    let call = generator.insert(Kind::Call, unused, generator.place_of(id));
    generator.block(id).module = Some(call);

    let value = generator.block(id).value.clone();
    let argument = generator.insert(Kind::Argument, value, generator.place_of(id));
    generator.block(id).value = Expression::reference(argument, Attribute::Configured);

    refer_through_outputs(generator, id);
    hand_dependencies_to_call(generator, id, call);

    let from = generator.address(id);
    let to = format!("{}.{from}", generator.address(call));
    generator.declare_move(&from, &to, vec![call, id])
}

fn refer_through_outputs(generator: &mut Generator, id: Id) {
    let position = generator.configuration.position(id);
    let next = generator.configuration.blocks.get(position + 1);
    let after = Place {
        before: next.map(|block| block.id),
        ..generator.place_of(id)
    };

    // The outputs get their references last, so that these are not replaced too.
    let [configured, computed] =
        [(); 2].map(|()| generator.insert(Kind::Output, Expression::Key, after));

    generator
        .configuration
        .replace_references(id, |reference| match reference.attribute {
            Attribute::Configured => Expression::reference(configured, reference.attribute),
            Attribute::Computed => Expression::reference(computed, reference.attribute),
        });

    generator.block(configured).value = Expression::reference(id, Attribute::Configured);
    generator.block(computed).value = Expression::reference(id, Attribute::Computed);
}

/// Neither `depends_on` nor a trigger can reach across the edge of a module.
fn hand_dependencies_to_call(generator: &mut Generator, id: Id, call: Id) {
    generator.block(call).depends_on = std::mem::take(&mut generator.block(id).depends_on);

    let blocks = generator.configuration.blocks.iter_mut();
    for target in blocks.flat_map(|block| &mut block.depends_on) {
        if *target == id {
            *target = call;
        }
    }

    generator.block(id).lifecycle.replace_triggered_by = None;
    generator.configuration.drop_triggers_on(id);
}

fn toggle_depends_on(generator: &mut Generator) -> String {
    let id = generator.pick(|block| block.kind.is_data() || block.kind == Kind::Call);

    if generator.block(id).depends_on.pop().is_none() {
        generator.add_dependency(id);
    }
    generator.address(id)
}

fn toggle_postcondition(generator: &mut Generator) -> String {
    let id = generator.pick(|block| block.kind.is_data());

    generator.block(id).lifecycle.has_postcondition ^= true;
    generator.address(id)
}

fn ignore_change(generator: &mut Generator) -> String {
    let id = generator.pick(|block| block.kind.is_resource());

    generator.block(id).lifecycle.ignore_changes = Some(generator.ignored());
    generator.block(id).value = generator.literal();
    generator.address(id)
}

/// Also changes the resource that the trigger names.
fn add_trigger(generator: &mut Generator) -> String {
    let id = generator.pick(|block| block.kind.is_resource());
    generator.add_trigger(id);

    if let Some(trigger) = generator.block(id).lifecycle.replace_triggered_by {
        generator.block(trigger.target()).value = generator.literal();
    }
    generator.address(id)
}

fn create_before_destroy(generator: &mut Generator) -> String {
    let id = generator.pick(|block| block.kind == REPLACED || block.kind == RANDOM_INTEGER);

    generator.block(id).lifecycle.create_before_destroy = true;
    generator.block(id).value = generator.literal();
    generator.address(id)
}
