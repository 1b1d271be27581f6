//! Takes the secrets out of values. The sides of one place go together, so that what is secret on one is hidden on all.

use std::collections::BTreeSet;

use super::members::{is_block, is_declared_secret, is_named_secret, is_secret_item};
use super::{Redacted, Secrets, mask};
use crate::diagnose::Subject;
use crate::model::{Path, Step, Str, Unknown, Value};

type Sides<'a, const N: usize> = [Option<&'a Value>; N];

impl Secrets {
    pub fn redact(&self, subject: &Subject, path: &Path, value: &Value) -> Redacted {
        let [redacted] = self.redact_sides(subject, path, [Some(value)], false);
        redacted.unwrap_or_default()
    }

    /// `is_hidden` says that what surrounds the place has already made it a secret.
    pub fn redact_sides<const N: usize>(
        &self,
        subject: &Subject,
        path: &Path,
        sides: Sides<N>,
        is_hidden: bool,
    ) -> [Option<Redacted>; N] {
        let shown = self.redact_place(subject, path, sides, is_hidden);
        shown.map(|side| side.map(Redacted))
    }

    /// A value that is not known, for a reason that may quote a secret.
    pub fn redact_unknown(&self, reason: &str) -> Redacted {
        Redacted(Unknown::Other(self.scrub(reason)).into())
    }

    fn redact_place<const N: usize>(
        &self,
        subject: &Subject,
        path: &Path,
        sides: Sides<N>,
        is_hidden: bool,
    ) -> [Option<Value>; N] {
        let all_hidden = || sides.map(|side| side.map(|value| self.hidden(value)));
        let mut present = sides.iter().flatten();
        if is_hidden || present.any(|value| self.hides(subject, path, value)) {
            return all_hidden();
        }

        let Some(texts) = self.mask_texts(sides) else {
            return all_hidden();
        };

        let mut texts = texts.into_iter();
        let mut members = self.redact_members(subject, path, sides);
        let mut items = self.redact_items(subject, path, sides);

        std::array::from_fn(|side| match sides[side]? {
            Value::String(_) => texts.next().map(Value::String),
            Value::Object(_) => Some(Value::object(std::mem::take(&mut members[side]))),
            Value::Array(_) => Some(Value::array(std::mem::take(&mut items[side]))),
            unknown @ Value::Unknown(_) => Some(self.hidden(unknown)),
            other => Some(other.clone()),
        })
    }

    /// That a value is null or unknown is no secret.
    fn hidden(&self, value: &Value) -> Value {
        match value {
            Value::Null => Value::Null,
            Value::Unknown(why) => Unknown::Other(self.scrub(&why.to_string())).into(),
            _ => Value::Sensitive,
        }
    }

    fn mask_texts<const N: usize>(&self, sides: Sides<N>) -> Option<Vec<Str>> {
        let read = |side: Option<&Value>| match side? {
            Value::String(text) => Some(self.read(text)),
            _ => None,
        };

        let readings: Vec<_> = sides.into_iter().filter_map(read).collect();

        mask::sides(&readings.iter().map(|own| &**own).collect::<Vec<_>>())
    }

    fn redact_members<const N: usize>(
        &self,
        subject: &Subject,
        path: &Path,
        sides: Sides<N>,
    ) -> [Vec<(Str, Value)>; N] {
        let entries = sides.iter().flatten().flat_map(|side| side.entries());
        let names: BTreeSet<&Str> = entries.map(|(name, _)| name).collect();
        let mut redacted = [const { Vec::new() }; N];

        for name in names {
            let members = sides.map(|side| side?.get(name));
            let is_hidden = sides.iter().zip(members).any(|(side, member)| {
                let both = side.zip(member);
                both.is_some_and(|(object, member)| is_declared_secret(object, name, member))
            });

            let here = path.child(Step::Attr(name.clone()));
            let shown = self.redact_place(subject, &here, members, is_hidden);
            let label = self.scrub_name(name);
            let label: Str = if label == **name {
                name.clone()
            } else {
                label.into()
            };

            for (all, member) in redacted.iter_mut().zip(shown) {
                all.extend(member.map(|member| (label.clone(), member)));
            }
        }

        redacted
    }

    /// Only single items are known to belong together, since the sides do not agree on positions.
    fn redact_items<const N: usize>(
        &self,
        subject: &Subject,
        path: &Path,
        sides: Sides<N>,
    ) -> [Vec<Value>; N] {
        let lists = sides.map(|side| side.map_or(&[][..], Value::items));
        if lists.iter().map(|list| list.len()).max() == Some(1) {
            let here = path.child(Step::Index(0));
            let only = self.redact_place(subject, &here, lists.map(<[_]>::first), false);
            return only.map(Vec::from_iter);
        }

        let each = |list: &Value| {
            let items = list.items().iter().enumerate();
            let redacted = items.flat_map(|(index, item)| {
                let here = path.child(Step::Index(index));
                self.redact_place(subject, &here, [Some(item)], is_secret_item(list, index))
            });

            redacted.flatten().collect()
        };

        sides.map(|side| side.map(each).unwrap_or_default())
    }

    /// Whether the value at `path` is hidden with all that it holds, whatever surrounds it. Text is judged apart.
    fn hides(&self, subject: &Subject, path: &Path, value: &Value) -> bool {
        if path.steps().is_empty() || matches!(value, Value::Null | Value::Unknown(_)) {
            return false;
        }

        let name = path.names().next_back().filter(|_| !is_block(value));
        let is_copy = || match value {
            Value::Number(number) => self.is_copy(&number.to_string()),
            Value::Array(_) | Value::Object(_) => self.known().is_bundle(value),
            _ => false,
        };

        name.is_some_and(|name| is_named_secret(name, value))
            || self.marks.cover(subject, path)
            || is_copy()
    }

    /// Whether the other parts of `holder` make a secret of `part`, which lies in it at `step`.
    pub fn is_secret_within(holder: &Value, step: &Step, part: &Value) -> bool {
        match step.name() {
            Some(name) => is_declared_secret(holder, name, part),
            None => {
                let index = holder.items().element_offset(part);
                index.is_some_and(|index| is_secret_item(holder, index))
            }
        }
    }

    /// Whether the document in a text may be shown member by member.
    pub fn may_open(&self, text: &Value) -> bool {
        !matches!(text, Value::String(text) if self.read(text).is_sealed)
    }

    /// How many steps of `path` lead from `object` to something that is hidden as a whole, if they do. The path may
    /// go on into a document.
    pub fn hidden_depth(&self, subject: &Subject, object: &Value, path: &Path) -> Option<usize> {
        let mut holder = object.clone();

        for (depth, step) in (1..).zip(path.steps()) {
            let part = match step {
                Step::Index(index) => holder.items().get(*index)?,
                Step::Attr(name) | Step::Key(name) => holder.get(name)?,
            };

            if Self::is_secret_within(&holder, step, part)
                || self.hides(subject, &path.prefix(depth), part)
            {
                return Some(depth);
            }

            let Value::String(text) = part else {
                holder = part.clone();
                continue;
            };

            let reading = self.read(text);
            let goes_on = depth < path.steps().len();
            if reading.is_all_secret() || (goes_on && reading.is_sealed) {
                return Some(depth);
            }

            holder = goes_on.then(|| reading.document())??;
        }

        None
    }
}
