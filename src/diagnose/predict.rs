//! What a plan would change, worked out without the provider. It claims no more than the evidence supports.

use std::collections::HashSet;
use std::sync::Arc;

use super::align::{Row, Side, same_leaf};
use super::equivalence::{Equivalence, version};
use super::rules::matches_any;
use super::vocabulary::VOCABULARY;
use super::{Behaviour, Difference, Subject};
use crate::config::Ignored;
use crate::model::{Path, Schema, Shape, Step, Unknown, Value};

#[derive(Default)]
pub struct Prediction {
    pub differences: Vec<Difference>,
    /// Configured values that could not be compared.
    pub blind_spots: Vec<(Path, Arc<Unknown>)>,
}

pub struct Predictor<'a> {
    pub subject: &'a Subject,
    pub ignored: &'a Ignored,
    /// Assume that the provider overlooks no spelling unless a rule says so.
    pub strict: bool,
}

impl Predictor<'_> {
    pub fn run(&self, root: &Row) -> Prediction {
        let mut prediction = Prediction::default();
        for row in root.unequal_children(Side::Config, Side::Live) {
            self.visit(&row, &mut prediction);
        }

        prediction
    }

    fn visit(&self, row: &Row, out: &mut Prediction) {
        let config = row.get(Side::Config);
        let live = row.get(Side::Live);
        let is_write_only = || {
            row.schema.map_or_else(
                || {
                    row.path
                        .names()
                        .any(|name| VOCABULARY.write_only.fits(name))
                },
                |s| s.write_only,
            )
        };

        if config == live || self.ignored.covers(&row.path) || is_write_only() {
            return;
        }

        match config {
            Some(Value::Unknown(why)) => match **why {
                // This one is known to a plan, so a value made from it may well stay the same.
                Unknown::Unstable(function, _) if function != "plantimestamp" => {
                    out.differences.push(Difference::at(row, config))
                }
                _ => out.blind_spots.push((row.path.clone(), why.clone())),
            },
            None | Some(Value::Null) if row.is_attribute() => {
                let planned = self
                    .when_omitted(row)
                    .filter(|planned| !same_leaf(Some(planned), live, true));

                out.differences
                    .extend(planned.map(|planned| Difference::at(row, Some(&planned))));
            }
            _ if live.is_none() && row.is_attribute() => {
                out.blind_spots.push((
                    row.path.clone(),
                    Arc::new(Unknown::Other("the state has no such attribute".into())),
                ));
            }
            _ if row.nests(Side::Config, Side::Live) => self.visit_children(row, out),
            _ if same_leaf(config, live, row.is_attribute()) => {}
            _ => self.visit_leaf(row, out),
        }
    }

    fn visit_children(&self, row: &Row, out: &mut Prediction) {
        let mut children = row.children();
        let is_array = row
            .get(Side::Config)
            .is_some_and(|config| config.as_array().is_some());

        if is_array && self.has_order(row) {
            if Row::reordered(&children, Side::Config, Side::Live) {
                out.differences
                    .push(Difference::of_order(row, &children, Side::Config));
            }
        } else if is_array {
            let mut seen = HashSet::new();
            children.retain(|child| {
                child
                    .get(Side::Config)
                    .is_none_or(|item| seen.insert(item) || child.get(Side::Live).is_some())
            });

            // An element that is partly unknown may be any of the live ones that have no partner.
            let unplaced = children
                .iter()
                .filter(|child| child.get(Side::Live).is_none())
                .filter_map(|child| child.get(Side::Config));

            if let Some(why) = unplaced
                .flat_map(Value::unknowns)
                .find(|why| !matches!(***why, Unknown::Unstable(..)))
            {
                out.blind_spots.push((row.path.clone(), why.clone()));
                children.retain(|child| {
                    child.get(Side::Config).is_some() && child.get(Side::Live).is_some()
                });
            }
        }

        for child in &children {
            self.visit(child, out);
        }
    }

    /// A state keeps a set sorted, so without a schema only strings that are out of order reveal a list.
    fn has_order(&self, row: &Row) -> bool {
        let stored = row.get(Side::State).map_or(&[][..], Value::items);
        row.schema.map_or_else(
            || !stored.iter().filter_map(Value::as_str).is_sorted(),
            |schema| !schema.is_set(),
        )
    }

    /// The planned value of an attribute that the configuration leaves out. `None` if it stays, or we cannot tell:
    /// a schema shows neither defaults nor which blocks are computed.
    fn when_omitted(&self, row: &Row) -> Option<Value> {
        let is_cleared = |behaviour: &Behaviour| {
            matches!(
                behaviour,
                Behaviour::FilledIn { .. } | Behaviour::KeysAdded { .. } | Behaviour::Mirrors(_)
            )
        };

        let is_computed = row
            .schema
            .is_some_and(|schema| schema.computed && !schema.block);

        let rule = self.subject.rule_at(&row.path, |rule| {
            is_cleared(&rule.behaviour) && rule.names(&row.path)
        });

        if rule.is_some() && !is_computed {
            return Some(Value::Null);
        }

        let schema: &Schema = row.schema.filter(|schema| {
            schema.default.is_some()
                || (!schema.computed && !schema.block && row.path.steps().len() == 1)
        })?;

        match (&schema.default, &schema.shape) {
            (Some(default), _) => Some(default.clone())
                .filter(|_| row.get(Side::Live).is_some_and(|live| !live.is_null())),
            (None, Shape::Bool | Shape::Number | Shape::String) => row.get(Side::State).cloned(),
            (None, _) => Some(Value::Null),
        }
    }

    /// Whether the locked provider is known to leave a key that the service added, or a value that it has raised.
    fn is_overlooked(&self, row: &Row) -> bool {
        let [config, live] =
            [Side::Config, Side::Live].map(|side| row.get(side).and_then(Value::scalar_text));
        let key = row
            .path
            .steps()
            .last()
            .and_then(Step::name)
            .or(live.as_ref());

        self.subject
            .rules_at(&row.path)
            .filter(|rule| self.subject.is_past(rule))
            .any(|rule| match &rule.behaviour {
                Behaviour::KeysAdded { keys, .. } => {
                    config.is_none() && key.is_some_and(|key| matches_any(keys, key))
                }
                Behaviour::Adjusted { grows: true, .. } => config
                    .as_deref()
                    .zip(live.as_deref())
                    .is_some_and(|(a, b)| version(a) < version(b)),
                _ => false,
            })
    }

    /// Scalars that differ. A provider may overlook a difference in spelling, and only a rule tells whether it does.
    fn visit_leaf(&self, row: &Row, out: &mut Prediction) {
        let config = row.get(Side::Config);
        let live = row.get(Side::Live);
        let found = config.zip(live).and_then(|(config, live)| {
            self.subject
                .equivalence(&row.path, config, live)
                .filter(|_| self.subject.has_service())
        });

        match found {
            _ if self.is_overlooked(row) => {}
            Some(Equivalence {
                rule: Some(rule), ..
            }) if self.subject.is_past(rule) => {}
            Some(Equivalence {
                rule: None, how, ..
            }) if !self.strict && !row.differs(Side::State, Side::Live) => {
                let why = format!(
                    "config and state {how}, and only a plan shows whether the provider minds"
                );

                out.blind_spots
                    .push((row.path.clone(), Arc::new(Unknown::Other(why))));
            }
            _ => out.differences.push(Difference::at(row, config)),
        }
    }
}
