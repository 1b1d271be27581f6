//! Whether resources of their own declare an element of a parent's block.
//!
//! The two spell it differently, and a service may merge several resources into one element, as it does with the
//! address ranges of rules for one port.

use std::collections::HashSet;

use crate::diagnose::texts;
use crate::diagnose::vocabulary::VOCABULARY;
use crate::model::{Str, Value};

/// A resource that may declare an element.
pub struct Declaration<'a> {
    pub attributes: &'a Value,
    /// The scalars that are set in it.
    pub held: &'a HashSet<Str>,
    /// It attaches something that the element names. The element then adds the details of that.
    pub attaches_it: bool,
    /// Its type is one that adds such elements.
    pub is_of_its_kind: bool,
}

pub fn is_declared(element: &Value, declarations: &[Declaration]) -> bool {
    if declarations.iter().any(|other| other.identifies(element)) {
        return true;
    }

    let agreeing: Vec<&Declaration> = declarations
        .iter()
        .filter(|other| !other.contradicts(element))
        .collect();

    if agreeing.iter().any(|other| other.attaches_it) {
        return true;
    }

    let fitting: Vec<&Declaration> = agreeing
        .into_iter()
        .filter(|other| other.holds_scalars_of(element))
        .collect();

    let is_covered = |(name, member): (&Str, &Value)| match member {
        Value::Bool(true) => fitting.iter().any(|other| other.sets_flag(element, name)),
        Value::Array(_) | Value::Object(_) => texts(member)
            .iter()
            .all(|text| fitting.iter().any(|other| other.held.contains(text))),
        _ => true,
    };

    !fitting.is_empty() && element.entries().all(is_covered)
}

impl Declaration<'_> {
    /// It has the element's name or id. Whatever else differs is then its own drift.
    fn identifies(&self, element: &Value) -> bool {
        let is_shared = |(name, member): (&Str, &Value)| {
            VOCABULARY.link_value.fits(name)
                && !member.is_blank()
                && self.attributes.get(name) == Some(member)
        };

        self.is_of_its_kind && element.entries().any(is_shared)
    }

    fn contradicts(&self, element: &Value) -> bool {
        settings(element).any(|(name, value)| {
            let mut theirs = self.counterparts(name).peekable();
            theirs.peek().is_some() && !theirs.any(|theirs| is_same(name, value, theirs))
        })
    }

    fn holds_scalars_of(&self, element: &Value) -> bool {
        settings(element).all(|(name, value)| {
            let text = value.scalar_text().unwrap_or_default();
            let has_counterpart = self.counterparts(name).next().is_some();

            value.is_blank() || has_counterpart || self.held.contains(&text)
        })
    }

    /// A resource that lacks the flag, and has the element's other settings, may say the same in another way.
    fn sets_flag(&self, element: &Value, name: &str) -> bool {
        match self.attributes.get(name) {
            Some(flag) => !flag.is_blank(),
            None => settings(element).any(|(_, value)| !value.is_blank()),
        }
    }

    /// The scalars that it sets under `name`, or under a longer name such as `ip_protocol` for `protocol`.
    fn counterparts<'s>(&'s self, name: &'s str) -> impl Iterator<Item = &'s Value> {
        let is_counterpart = move |theirs: &str| {
            let before = theirs.strip_suffix(name);
            before.is_some_and(|before| before.is_empty() || before.ends_with('_'))
        };

        let members = self.attributes.entries();
        members
            .filter(move |(theirs, value)| is_counterpart(theirs) && is_setting(value))
            .map(|(_, value)| value)
    }
}

fn is_setting(value: &Value) -> bool {
    match value {
        Value::String(text) => !text.is_empty(),
        other => matches!(other, Value::Number(_)),
    }
}

/// The strings and numbers that tell one element from another. A rule for every protocol has no ports to speak of.
fn settings(element: &Value) -> impl Iterator<Item = (&Str, &Value)> {
    let is_for_any_protocol = element.entries().any(|(name, value)| {
        let text = value.as_str().unwrap_or_default();
        VOCABULARY.protocol_member.fits(name) && VOCABULARY.any_protocol.fits(text)
    });

    element.entries().filter(move |(name, value)| {
        is_setting(value)
            && !VOCABULARY.elements_own.fits(name)
            && !(is_for_any_protocol && value.is_blank())
    })
}

fn is_same(name: &str, ours: &Value, theirs: &Value) -> bool {
    let [ours, theirs] = [ours, theirs].map(|value| value.scalar_text().unwrap_or_default());
    let is_alias = |a: &str, b: &str| VOCABULARY.protocol_alias.fits(&format!("{a}={b}"));

    ours.eq_ignore_ascii_case(&theirs)
        || (VOCABULARY.protocol_member.fits(name)
            && (is_alias(&ours, &theirs) || is_alias(&theirs, &ours)))
}
