//! The sides of an object as one tree.

use std::collections::BTreeSet;

use super::pairing::pair;
use crate::model::{Path, Schema, Shape, Step, Str, Value};

/// In the order in which elements are placed, so that a path does not depend on the configuration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Live,
    State,
    Planned,
    Config,
}

const SIDES: usize = 4;

/// One attribute, key or element on every side. Children are worked out when asked for.
#[derive(Clone)]
pub struct Row<'a> {
    /// An index counts rows: the live elements in their order, then those that live lacks.
    pub path: Path,
    /// The same place with the configuration's own indexes. An element that it lacks has one that is out of range.
    pub config_path: Path,
    pub schema: Option<&'a Schema>,
    values: [Option<&'a Value>; SIDES],
    positions: [Option<usize>; SIDES],
    /// What holds it.
    around: [Option<&'a Value>; SIDES],
}

/// Equal leaves. An attribute that is absent, null or zero is the same as any other such, but a key that is there
/// differs from one that is not.
pub fn same_leaf(a: Option<&Value>, b: Option<&Value>, is_attribute: bool) -> bool {
    match (a, b) {
        (Some(Value::Number(a)), Some(Value::Number(b))) => a.same_as(b),
        _ if is_attribute => a == b || [a, b].iter().all(|value| value.is_none_or(Value::is_blank)),
        _ => a.filter(|value| !value.is_null()) == b.filter(|value| !value.is_null()),
    }
}

/// For each row, the position of its element on every side.
fn line_up(items: [&[Value]; SIDES], positional: bool) -> Vec<[Option<usize>; SIDES]> {
    let mut rows: Vec<[Option<usize>; SIDES]> = Vec::new();
    for side in 0..SIDES {
        if let Some(twin) = (0..side).find(|earlier| items[*earlier] == items[side]) {
            for row in &mut rows {
                row[side] = row[twin];
            }

            continue;
        }

        let elements_of = |row: &[Option<usize>; SIDES]| {
            (0..side)
                .filter_map(|earlier| Some(&items[earlier][row[earlier]?]))
                .collect()
        };
        let placed: Vec<Vec<&Value>> = rows.iter().map(elements_of).collect();
        let partners = pair(&placed, items[side], positional);

        for (position, partner) in partners.into_iter().enumerate() {
            let row = partner.unwrap_or_else(|| {
                rows.push([None; SIDES]);
                rows.len() - 1
            });

            rows[row][side] = Some(position);
        }
    }

    rows
}

impl<'a> Row<'a> {
    pub fn root(values: [Option<&'a Value>; SIDES], schema: Option<&'a Schema>) -> Self {
        Self {
            path: Path::default(),
            config_path: Path::default(),
            schema,
            values,
            positions: [None; SIDES],
            around: [None; SIDES],
        }
    }

    pub fn get(&self, side: Side) -> Option<&'a Value> {
        self.values[side as usize]
    }

    pub fn around(&self, side: Side) -> Option<&'a Value> {
        self.around[side as usize]
    }

    /// This row with `values` in the place of its own, such as the documents that its strings hold.
    pub fn opened<'b>(&self, values: [Option<&'b Value>; SIDES]) -> Row<'b> {
        Row {
            path: self.path.clone(),
            config_path: self.config_path.clone(),
            ..Row::root(values, None)
        }
    }

    pub fn is_attribute(&self) -> bool {
        matches!(self.path.steps().last(), Some(Step::Attr(_)))
    }

    /// Whether both sides are arrays or both are objects, so that they compare child by child.
    pub fn nests(&self, a: Side, b: Side) -> bool {
        matches!(
            (self.get(a), self.get(b)),
            (Some(Value::Array(_)), Some(Value::Array(_)))
                | (Some(Value::Object(_)), Some(Value::Object(_)))
        )
    }

    /// Whether two sides differ in more than the order of elements.
    pub fn differs(&self, a: Side, b: Side) -> bool {
        if self.get(a) == self.get(b) {
            false
        } else if self.nests(a, b) {
            let children = self.unequal_children(a, b);
            children.iter().any(|child| child.differs(a, b))
        } else {
            !same_leaf(self.get(a), self.get(b), self.is_attribute())
        }
    }

    fn has_elements(&self) -> bool {
        let mut sides = self.values.iter().flatten();
        sides.any(|value| !value.items().is_empty())
    }

    pub fn children(&self) -> Vec<Row<'a>> {
        if self.has_elements() {
            return self.elements();
        }

        let names: BTreeSet<&Str> = self
            .values
            .iter()
            .flatten()
            .flat_map(|value| value.entries())
            .map(|(name, _)| name)
            .collect();

        self.members(names)
    }

    /// Leaves out the members that are equal on two sides. Elements all stay, since their order counts too.
    pub fn unequal_children(&self, a: Side, b: Side) -> Vec<Row<'a>> {
        let (Some(first @ Value::Object(_)), Some(second @ Value::Object(_))) =
            (self.get(a), self.get(b))
        else {
            return self.children();
        };

        if self.has_elements() {
            return self.elements();
        }

        let changed = first
            .entries()
            .filter(|(name, value)| second.get(name) != Some(value));

        let added = second
            .entries()
            .filter(|(name, _)| first.get(name).is_none());

        self.members(changed.chain(added).map(|(name, _)| name).collect())
    }

    fn members(&self, names: BTreeSet<&Str>) -> Vec<Row<'a>> {
        let step = if self.is_map() { Step::Key } else { Step::Attr };
        let member = |name: &Str| self.step_into(step(name.clone()));
        names.into_iter().map(member).collect()
    }

    pub fn member(&self, name: &Str) -> Row<'a> {
        self.step_into(Step::Attr(name.clone()))
    }

    fn step_into(&self, step: Step) -> Row<'a> {
        Row {
            values: self.values.map(|value| value?.get(step.name()?)),
            schema: self.schema.and_then(|schema| schema.child(&step)),
            path: self.path.child(step.clone()),
            config_path: self.config_path.child(step),
            positions: [None; SIDES],
            around: self.values,
        }
    }

    /// Without a schema: a stored object lists its unset attributes as null and mixes types, and a map does neither.
    fn is_map(&self) -> bool {
        match self.schema.map(|schema| &schema.shape) {
            Some(Shape::Map(_) | Shape::Dynamic) => true,
            Some(_) => false,
            None => {
                let stored = [Side::Live, Side::State]
                    .into_iter()
                    .filter_map(|side| self.get(side));

                let mut kinds = stored
                    .flat_map(Value::entries)
                    .map(|(_, value)| std::mem::discriminant(value));

                let first = kinds.next();
                let is_uniform = first != Some(std::mem::discriminant(&Value::Null))
                    && kinds.all(|kind| Some(kind) == first);
                is_uniform && self.is_attribute()
            }
        }
    }

    fn elements(&self) -> Vec<Row<'a>> {
        let items = self.values.map(|value| value.map_or(&[][..], Value::items));
        let is_dynamic = self
            .schema
            .is_some_and(|schema| matches!(schema.shape, Shape::Dynamic));

        let positional = is_dynamic || self.schema.is_some_and(Schema::is_list);
        let rows = line_up(items, positional);

        let row = |(index, positions): (usize, [Option<usize>; SIDES])| Row {
            path: self.path.child(Step::Index(index)),
            config_path: self.config_path.child(Step::Index(
                positions[Side::Config as usize].unwrap_or(usize::MAX),
            )),
            schema: if is_dynamic {
                self.schema
            } else {
                self.schema.and_then(Schema::element)
            },
            values: std::array::from_fn(|side| Some(&items[side][positions[side]?])),
            positions,
            around: self.values,
        };

        rows.into_iter().enumerate().map(row).collect()
    }

    /// Whether the elements that two sides share stand in another order.
    pub fn reordered(elements: &[Row], a: Side, b: Side) -> bool {
        let mut pairs: Vec<_> = elements
            .iter()
            .filter_map(|row| row.positions[a as usize].zip(row.positions[b as usize]))
            .collect();

        pairs.sort_unstable();
        !pairs.is_sorted_by_key(|(_, position)| position)
    }
}
