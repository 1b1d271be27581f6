//! What the other resources of the state put on an object.
//!
//! Terraform stores a parent before it creates the resources that fill it in, so after a clean apply the parent's state
//! is already out of date.

use std::collections::HashSet;
use std::sync::Arc;

use super::elements::{Declaration, is_declared};
use crate::diagnose::naming::telling;
use crate::diagnose::neighbours::{declares_entry, is_attachment, is_named_after};
use crate::diagnose::vocabulary::VOCABULARY;
use crate::diagnose::words::Words;
use crate::diagnose::{Row, Side, Subject, texts};
use crate::model::{Path, Schema, Step, Str, Value};
use crate::state::Stored;

/// Words that share this many first letters name one setting, as `payer` and `payment` do.
const STEM_LETTERS: usize = 3;

pub struct Siblings<'a> {
    subject: &'a Subject,
    all: Vec<Sibling>,
}

/// An object that names the subject.
struct Sibling {
    stored: Arc<Stored>,
    held: HashSet<Str>,
    is_attachment: bool,
}

impl<'a> Siblings<'a> {
    pub fn of(subject: &'a Subject) -> Self {
        let sibling = |stored: Arc<Stored>| Sibling {
            held: texts(&stored.attributes),
            is_attachment: is_attachment(stored.address.type_name()),
            stored,
        };

        let others = subject.context.neighbours.with_leaving_of(subject);
        Self {
            subject,
            all: others.into_iter().map(sibling).collect(),
        }
    }

    /// Whether they declare what is live at `row`. Where nothing is, whether they declare what was.
    pub fn account_for(&self, row: &Row) -> bool {
        let live = row.get(Side::Live).filter(|live| !live.is_null());
        let (Some(value), Some(root)) = (live.or(row.get(Side::State)), row.path.root()) else {
            return false;
        };

        let any = |test: &dyn Fn(&Sibling) -> bool| self.all.iter().any(test);
        let attribute = self.subject.schema_at(&row.path.prefix(1));
        let is_in_set = attribute.is_none_or(Schema::is_set);

        match row.path.steps() {
            [_] if self.is_managed_as_a_part(root, value) => true,
            [.., Step::Key(key)] => any(&|other| declares_entry(&other.stored, key, value)),
            [.., Step::Index(_)] if value.as_object().is_some() => {
                self.declare_element(&row.path, value)
            }
            [_, Step::Index(_), Step::Attr(list), Step::Index(_)] if is_in_set => {
                self.declare_item(&row.path.prefix(2), list, value)
            }
            // A member of an element that they do not declare may well have a value that one of them holds.
            [_, Step::Index(_), ..] if is_in_set && row.is_attribute() => false,
            [.., Step::Attr(name)] => any(&|other| self.sets(other, root, name, value)),
            [.., Step::Index(_)] => any(&|other| self.adds(other, root, value)),
            [] => false,
        }
    }

    /// Whether one resource stands for the whole attribute, and so reports its drift itself. Several resources may each
    /// add to a list of names, so that is left to its elements.
    fn is_managed_as_a_part(&self, attribute: &str, value: &Value) -> bool {
        let mut items = value.items().iter();
        if items.any(|item| item.as_object().is_none()) {
            return false;
        }

        self.all.iter().any(|other| {
            let Some(part) = self.part_named_by(&other.stored) else {
                return false;
            };

            is_same_name(part, attribute) || sets_member(&other.stored.attributes, attribute)
        })
    }

    /// The rest of its type, if `other` has the subject's id and a type that goes on from the subject's.
    fn part_named_by<'o>(&self, other: &'o Stored) -> Option<&'o str> {
        let own_id = self.subject.state()?.get("id")?.as_str()?;
        let after_id = other.attributes.get("id")?.as_str()?.strip_prefix(own_id)?;
        let has_same_id = after_id.is_empty() || after_id.starts_with(',');

        self.rest_of_type(other).filter(|_| has_same_id)
    }

    fn rest_of_type<'o>(&self, other: &'o Stored) -> Option<&'o str> {
        let own_type = self.subject.address.type_name();
        let rest = other.address.type_name().strip_prefix(own_type)?;
        rest.strip_prefix('_')
    }

    /// Whether `other` is of a kind that puts something into `attribute`, and does not merely use the subject.
    fn can_fill(&self, other: &Sibling, attribute: &str) -> bool {
        other.is_attachment
            || self.rest_of_type(&other.stored).is_some()
            || is_named_after(&other.stored, self.subject, attribute)
    }

    /// For a scalar attribute. A flag or a number says something only under the same name.
    fn sets(&self, other: &Sibling, root: &str, name: &str, value: &Value) -> bool {
        let is_held = match value {
            Value::String(text) => other.held.contains(text) && !self.is_own_name(value),
            Value::Bool(_) | Value::Number(_) => other.stored.attributes.get(name) == Some(value),
            _ => false,
        };

        (is_held && self.can_fill(other, root)) || self.has_joined(other, value)
    }

    /// For an element of a list of scalars.
    fn adds(&self, other: &Sibling, root: &str, element: &Value) -> bool {
        let is_held = element
            .scalar_text()
            .is_some_and(|text| other.held.contains(&text));

        (is_held && self.can_fill(other, root)) || self.has_joined(other, element)
    }

    /// Whether `value` is the id of `other`, whose own arguments say that it belongs to the subject.
    fn has_joined(&self, other: &Sibling, value: &Value) -> bool {
        let attributes = &other.stored.attributes;
        let is_its_id = || {
            VOCABULARY
                .unique_id
                .members_of(attributes)
                .any(|id| id == value)
        };
        let is_link = |(name, member): (&Str, &Value)| {
            !VOCABULARY.known_by.fits(name)
                && !VOCABULARY.not_a_link.fits(name)
                && self.is_own_name(member)
        };

        is_its_id() && attributes.entries().any(is_link)
    }

    fn is_own_name(&self, value: &Value) -> bool {
        let state = self.subject.state().unwrap_or(&Value::Null);
        let mut names = VOCABULARY.known_by.members_of(state);

        !value.is_blank() && names.any(|name| name == value)
    }

    /// Whether they declare the live element at `path`, were `item` all that its `list` holds.
    fn declare_item(&self, path: &Path, list: &str, item: &Value) -> bool {
        let Some(element) = self.subject.live_values().and_then(|live| live.at(path)) else {
            return false;
        };

        let narrowed = |(name, member): (&Str, &Value)| match member {
            _ if &**name == list => (name.clone(), Value::array([item.clone()])),
            Value::Array(_) => (name.clone(), Value::Null),
            _ => (name.clone(), member.clone()),
        };

        self.declare_element(path, &Value::object(element.entries().map(narrowed)))
    }

    fn declare_element(&self, path: &Path, element: &Value) -> bool {
        let collection = path.names().next_back().map_or("", |name| name);
        let direction = VOCABULARY.direction.word_in(&Words::of(collection));
        let own_texts = texts(element);

        let declarations: Vec<Declaration> = self
            .all
            .iter()
            .filter(|other| !other.held.is_disjoint(&own_texts))
            .filter(|other| direction.is_none_or(|own| goes(&other.stored, own)))
            .map(|other| Declaration {
                attributes: &other.stored.attributes,
                held: &other.held,
                attaches_it: self.attaches(other, element),
                is_of_its_kind: self.can_fill(other, collection),
            })
            .collect();

        is_declared(element, &declarations)
    }

    /// Whether `other` attaches something that `element` names.
    fn attaches(&self, other: &Sibling, element: &Value) -> bool {
        let is_attached = |(_, member): (&Str, &Value)| {
            let is_held = member
                .as_str()
                .is_some_and(|text| other.held.contains(text));
            is_held && !self.is_own_name(member)
        };

        other.is_attachment && element.entries().any(is_attached)
    }
}

/// Whether a rule for traffic is for `direction`, as its flag, its type or one of its values says.
fn goes(rule: &Stored, direction: &str) -> bool {
    let is_direction = |text: &str| VOCABULARY.direction.word_in(&Words::of(text));

    let by_flag = rule.attributes.entries().find_map(|(name, value)| {
        let Value::Bool(is_set) = value else {
            return None;
        };

        Some((is_direction(name)? == direction) == *is_set)
    });

    let says_so = |value: &Value| {
        let text = value.as_str().unwrap_or_default();
        text.eq_ignore_ascii_case(direction)
    };

    by_flag.unwrap_or_else(|| {
        is_direction(rule.address.type_name()) == Some(direction)
            || rule.attributes.entries().any(|(_, value)| says_so(value))
    })
}

/// Whether the two names start with the same words, as `cors_configuration` and `cors_rule` do.
fn is_same_name(first: &str, second: &str) -> bool {
    let stems = |name: &str| -> Vec<String> {
        let stem = |word: String| word.chars().take(STEM_LETTERS).collect();
        telling(&Words::of(name)).map(stem).collect()
    };

    let [first, second] = [first, second].map(stems);
    let common = first.len().min(second.len());
    common > 0 && first[..common] == second[..common]
}

/// Whether `value` sets a member of that name at any depth.
fn sets_member(value: &Value, wanted: &str) -> bool {
    let is_or_holds_it = |(name, member): (&Str, &Value)| {
        (&**name == wanted && !member.is_blank()) || sets_member(member, wanted)
    };

    value.entries().any(is_or_holds_it)
        || value.items().iter().any(|item| sets_member(item, wanted))
}
