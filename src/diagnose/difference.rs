//! The places at which an apply would change an object.

use super::align::{Row, Side, same_leaf};
use super::vocabulary::VOCABULARY;
use crate::model::{Address, Path, Schema, Step, Unknown, Value};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Difference {
    pub path: Path,
    pub config_path: Path,
    pub config: Option<Value>,
    pub state: Option<Value>,
    /// The state's value where live was not read.
    pub live: Option<Value>,
    pub planned: Option<Value>,
    /// Live is not what the state holds.
    pub drifted: bool,
    pub siblings: Siblings,
}

/// The object or array that holds a place. It is no part of which difference that is.
#[derive(Clone, Debug, Default, Eq)]
pub struct Siblings {
    /// The configuration's, where there is no plan.
    pub planned: Option<Value>,
    pub state: Option<Value>,
    pub live: Option<Value>,
}

impl PartialEq for Siblings {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl std::hash::Hash for Siblings {
    fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}
}

/// Whether one side of [`Siblings`] lacks the member `name`, or has it blank.
pub fn is_unset(side: &Option<Value>, name: &str) -> bool {
    let member = side.as_ref().and_then(|object| object.get(name));
    member.is_none_or(Value::is_blank)
}

/// Both are lists, and `longer` has all the elements of `shorter` in their order, and others.
pub fn holds_more(longer: &Option<Value>, shorter: &Option<Value>) -> bool {
    let [longer, shorter] =
        [longer, shorter].map(|side| side.as_ref().map_or(&[][..], Value::items));
    let mut rest = longer.iter();

    !shorter.is_empty()
        && shorter.len() < longer.len()
        && shorter.iter().all(|item| rest.any(|other| other == item))
}

/// Equal but for what is unset, which a plan and a state write differently.
fn is_alike(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| is_alike(a, b))
        }
        (Value::Object(x), Value::Object(y)) => x.keys().chain(y.keys()).all(|name| {
            is_alike(
                a.get(name).unwrap_or(&Value::Null),
                b.get(name).unwrap_or(&Value::Null),
            )
        }),
        _ => same_leaf(Some(a), Some(b), true),
    }
}

impl Difference {
    pub fn at(row: &Row, planned: Option<&Value>) -> Self {
        let owned = |side| row.get(side).cloned();
        Self {
            path: row.path.clone(),
            config_path: row.config_path.clone(),
            config: owned(Side::Config),
            state: owned(Side::State),
            live: owned(Side::Live),
            planned: planned.cloned(),
            drifted: row.differs(Side::State, Side::Live),
            siblings: Siblings {
                planned: row
                    .around(Side::Planned)
                    .or(row.around(Side::Config))
                    .cloned(),
                state: row.around(Side::State).cloned(),
                live: row.around(Side::Live).cloned(),
            },
        }
    }

    /// A list whose `elements` are to be put in another order.
    pub fn of_order(row: &Row, elements: &[Row], planned: Side) -> Self {
        Self {
            drifted: Row::reordered(elements, Side::State, Side::Live),
            ..Self::at(row, row.get(planned))
        }
    }

    /// The state holds what is planned and live does not, so it was applied and has moved since.
    pub fn was_applied(&self) -> bool {
        let [state, planned] =
            [&self.state, &self.planned].map(|side| side.as_ref().unwrap_or(&Value::Null));

        // Between kinds of nothing, only the very same one shows that.
        let is_exact = self.planned.as_ref().is_some_and(Value::is_blank)
            && self.live.as_ref().is_none_or(Value::is_blank);
        self.drifted
            && if is_exact {
                state == planned
            } else {
                is_alike(state, planned)
            }
    }

    /// Whether `value` is what is planned, but for what is unset.
    pub fn plans(&self, value: &Value) -> bool {
        is_alike(value, self.planned.as_ref().unwrap_or(&Value::Null))
    }

    /// The place lies in a map that the provider merges from its own settings and a configured one.
    pub fn is_in_merged_map(&self) -> bool {
        let root = self.path.root();
        root.is_some_and(|root| VOCABULARY.merged_map.fits(root))
    }

    /// Planned and live are lists of the same elements.
    pub fn is_permutation(&self) -> bool {
        let sides = [self.live.as_ref(), None, self.planned.as_ref(), None];
        let row = Row::root(sides, None);
        self.live
            .as_ref()
            .is_some_and(|live| live.items().len() > 1)
            && row.nests(Side::Planned, Side::Live)
            && !row.differs(Side::Planned, Side::Live)
            && Row::reordered(&row.children(), Side::Planned, Side::Live)
    }

    /// All that the configuration has here is known.
    pub fn is_evaluated(&self) -> bool {
        let config = self.config.as_ref();
        config.is_none_or(|config| config.unknowns().is_empty())
    }

    pub fn is_partly_unknown(&self) -> bool {
        self.planned
            .as_ref()
            .is_some_and(|planned| !planned.unknowns().is_empty())
    }

    /// The objects whose change makes the configured value unknown, if nothing else does.
    pub fn awaited(&self) -> Option<Vec<&Address>> {
        let is_planned_unknown = !self.planned.as_ref()?.unknowns().is_empty();
        let unknowns = self.config.as_ref()?.unknowns().into_iter();
        let all = unknowns.map(|why| {
            if let Unknown::Awaits(address) = &**why {
                Some(address)
            } else {
                None
            }
        });

        all.collect::<Option<Vec<_>>>()
            .filter(|all| is_planned_unknown && !all.is_empty())
    }

    /// Within an element, a value that is not configured is to be computed anew.
    pub fn is_recomputed_member(&self) -> bool {
        matches!(self.path.steps(), [.., Step::Index(_), Step::Attr(_)])
            && matches!(self.planned, Some(Value::Unknown(_)))
            && !self.is_configured()
            && self.live.as_ref().is_some_and(|live| !live.is_blank())
    }

    pub fn sibling_path(&self, step: Step) -> Path {
        self.path
            .prefix(self.path.steps().len().saturating_sub(1))
            .child(step)
    }

    /// The place lies within the JSON or YAML that an attribute holds.
    pub(super) fn is_within_document(&self) -> bool {
        self.path.steps().len() > self.config_path.steps().len()
    }

    pub fn is_configured(&self) -> bool {
        self.config.as_ref().is_some_and(|value| !value.is_null())
    }

    /// The configuration says nothing here, and the apply would clear what is live.
    pub fn clears_unconfigured(&self) -> bool {
        let is_blank = |value: &Option<Value>| value.as_ref().is_none_or(Value::is_blank);
        is_blank(&self.config) && is_blank(&self.planned) && !is_blank(&self.live)
    }
}

/// The innermost places at which a plan differs from live.
pub fn planned(row: &Row, found: &mut Vec<Difference>) {
    let after = row.get(Side::Planned);
    let before = row.get(Side::Live);
    if after == before {
        return;
    }

    // An emptied collection is one change, not one for each of its parts. So is a list of scalars that live lacks.
    let is_list = after.is_some_and(|after| {
        after
            .items()
            .first()
            .is_some_and(|item| item.scalar_text().is_some())
    });

    let is_whole =
        after.is_some_and(Value::is_blank) || (is_list && before.is_some_and(Value::is_blank));
    if !row.nests(Side::Planned, Side::Live) || (row.is_attribute() && is_whole) {
        if row.differs(Side::Planned, Side::Live) {
            found.push(Difference::at(row, after));
        }

        return;
    }

    let children = row.unequal_children(Side::Planned, Side::Live);
    let earlier = found.len();
    for child in &children {
        planned(child, found);
    }

    // A plan sorts a set by content, so without a schema a new order counts only if no element changed at all.
    let unchanged = || {
        found.len() == earlier
            && children
                .iter()
                .all(|child| child.get(Side::Planned) == child.get(Side::Live))
    };

    let has_order = row
        .schema
        .map_or_else(unchanged, |schema| !Schema::is_set(schema));

    if has_order && Row::reordered(&children, Side::Planned, Side::Live) {
        found.push(Difference::of_order(row, &children, Side::Planned));
    }
}
