//! One side of an object: its configuration, its state or its live values.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde::ser::{Error as _, SerializeMap};
use serde::{Deserialize, Serialize, Serializer};

use super::{Address, Entries, Number, Path, Step, Str, text};

/// JSON's values, plus the two that JSON lacks. An absent value is `None` where a `Value` is optional.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize)]
#[serde(from = "serde_json::Value")]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    String(Str),
    Array(Arc<[Value]>),
    Object(Arc<Entries>),
    Unknown(Arc<Unknown>),
    /// What is left of a secret after redaction.
    Sensitive,
}

/// Why a value is not known.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Unknown {
    /// It depends on a call of this function, whose result is new in every run. For a template, also the text that
    /// is known, with a NUL for each gap.
    Unstable(&'static str, String),
    /// It depends on this root variable, which was given no value.
    Variable(Str),
    /// Terraform does not know it before the apply either.
    AfterApply,
    /// The same, since it comes from this object, which the apply changes or reads.
    Awaits(Address),
    /// It comes from a module that `terraform init` has not downloaded.
    ModuleNotInstalled,
    Other(String),
}

impl Unknown {
    /// Whether Terraform cannot know it either.
    pub fn is_after_apply(&self) -> bool {
        matches!(self, Self::AfterApply | Self::Awaits(_))
    }

    /// The same, or it comes from a function that gives its result only during the apply.
    pub fn is_unknown_to_plan(&self) -> bool {
        match self {
            Self::Unstable(function, _) => *function != "plantimestamp",
            other => other.is_after_apply(),
        }
    }

    /// Whether Terraform may well know the value that we do not.
    pub fn is_blind_spot(&self) -> bool {
        !self.is_after_apply() && !matches!(self, Self::Unstable(..))
    }
}

impl fmt::Display for Unknown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unstable(function, _) => {
                write!(f, "{function}() gives a new result in every run")
            }
            Self::Variable(name) => write!(f, "var.{name} has no value"),
            Self::AfterApply | Self::Awaits(_) => f.write_str("known after apply"),
            Self::ModuleNotInstalled => f.write_str("it is not installed; run `terraform init`"),
            Self::Other(reason) => f.write_str(reason),
        }
    }
}

impl Value {
    pub fn array(items: impl IntoIterator<Item = Value>) -> Self {
        Self::Array(items.into_iter().collect())
    }

    /// An array in one fixed order, with no known element twice.
    pub fn set(mut items: Vec<Value>) -> Self {
        items.sort();
        items.dedup_by(|a, b| a == b && a.unknowns().is_empty());
        Self::array(items)
    }

    pub fn object<K: AsRef<str> + Into<Str>>(
        entries: impl IntoIterator<Item = (K, Value)>,
    ) -> Self {
        Self::Object(Arc::new(entries.into_iter().collect()))
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self {
            Some(text)
        } else {
            None
        }
    }

    pub fn as_array(&self) -> Option<&[Value]> {
        if let Self::Array(items) = self {
            Some(items)
        } else {
            None
        }
    }

    pub fn as_object(&self) -> Option<&Entries> {
        if let Self::Object(entries) = self {
            Some(entries)
        } else {
            None
        }
    }

    /// The elements; none if this is no array.
    pub fn items(&self) -> &[Value] {
        self.as_array().unwrap_or_default()
    }

    /// The members; none if this is no object.
    pub fn entries(&self) -> impl Iterator<Item = (&Str, &Value)> {
        self.as_object().into_iter().flatten()
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.as_object()?.get(key)
    }

    pub fn at(&self, path: &Path) -> Option<&Value> {
        path.steps()
            .iter()
            .try_fold(self, |value, step| match step {
                Step::Attr(name) | Step::Key(name) => value.get(name),
                Step::Index(index) => value.items().get(*index),
            })
    }

    /// What the names of `path` lead to, in every element on the way.
    pub fn all_at(&self, path: &Path) -> Vec<&Value> {
        path.names().fold(vec![self], |outer, name| {
            let objects = outer
                .into_iter()
                .flat_map(|value| value.as_array().unwrap_or(std::slice::from_ref(value)));

            objects.filter_map(|object| object.get(name)).collect()
        })
    }

    /// A string, number or bool as the text that Terraform converts it to.
    pub fn scalar_text(&self) -> Option<Str> {
        match self {
            Self::String(text) => Some(text.clone()),
            Self::Number(number) => Some(number.to_string().into()),
            Self::Bool(flag) => Some(flag.to_string().into()),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// Null or a type's zero value, which the older provider SDK does not tell apart.
    pub fn is_blank(&self) -> bool {
        match self {
            Self::Null => true,
            Self::Bool(flag) => !flag,
            Self::Number(number) => number.is_zero(),
            Self::String(text) => text.is_empty(),
            Self::Array(items) => items.is_empty(),
            Self::Object(entries) => entries.is_empty(),
            Self::Unknown(_) | Self::Sensitive => false,
        }
    }

    /// The reason of an unknown can name a line, which an edit moves, so unknowns count as equal.
    pub fn differs_from(&self, other: &Self) -> bool {
        let pair_differs = |(a, b): (&Self, &Self)| a.differs_from(b);

        match (self, other) {
            (Self::Unknown(_), Self::Unknown(_)) => false,
            (Self::Array(a), Self::Array(b)) => {
                a.len() != b.len() || a.iter().zip(b.iter()).any(pair_differs)
            }
            (Self::Object(a), Self::Object(b)) => {
                !a.keys().eq(b.keys()) || a.values().zip(b.values()).any(pair_differs)
            }
            _ => self != other,
        }
    }

    /// Blank, or made of nothing but blanks.
    pub fn is_hollow(&self) -> bool {
        let mut is_hollow = true;
        self.each_leaf(&mut |leaf| is_hollow &= leaf.is_blank());
        is_hollow
    }

    /// Every unknown in the value, at any depth.
    pub fn unknowns(&self) -> Vec<&Arc<Unknown>> {
        let mut found = Vec::new();
        self.each_leaf(&mut |leaf| {
            if let Self::Unknown(why) = leaf {
                found.push(why);
            }
        });

        found
    }

    /// The first unknown in the value that Terraform may well know.
    pub fn blind_spot(&self) -> Option<&Arc<Unknown>> {
        self.unknowns().into_iter().find(|why| why.is_blind_spot())
    }

    /// This object with `name` set to `value`.
    pub fn with(&self, name: &str, value: Value) -> Self {
        let others = self.entries().filter(|(other, _)| &***other != name);
        let others = others.map(|(other, value)| (other.clone(), value.clone()));

        Self::object(others.chain([(name.into(), value)]))
    }

    /// Visits all that is neither an array nor an object.
    pub fn each_leaf<'a>(&'a self, visit: &mut impl FnMut(&'a Value)) {
        match self {
            Self::Array(items) => {
                for item in items.iter() {
                    item.each_leaf(visit);
                }
            }
            Self::Object(entries) => {
                for entry in entries.values() {
                    entry.each_leaf(visit);
                }
            }
            leaf => visit(leaf),
        }
    }

    /// A number of seconds, or text such as `1h30m`.
    pub fn as_duration(&self) -> Option<Duration> {
        let text = self.scalar_text()?;

        // The crate also reads months and years, whose length services do not agree on.
        let has_plain_units = text
            .chars()
            .all(|c| c.is_ascii_digit() || "dhms.".contains(c));

        if !has_plain_units {
            return None;
        }

        match text.parse() {
            Ok(seconds) => Some(Duration::from_secs(seconds)),
            Err(_) => humantime::parse_duration(&text).ok(),
        }
    }

    /// The JSON object or array that a string holds.
    pub fn as_document(&self) -> Option<Value> {
        match self {
            Self::String(text) if text.trim_start().starts_with(['{', '[']) => {
                super::document::parse(text)
            }
            _ => None,
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(text.into())
    }
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self::Number(number.into())
    }
}

impl From<Unknown> for Value {
    fn from(why: Unknown) -> Self {
        Self::Unknown(Arc::new(why))
    }
}

impl From<serde_json::Value> for Value {
    fn from(json: serde_json::Value) -> Self {
        use serde_json::Value as Json;
        match json {
            Json::Null => Self::Null,
            Json::Bool(flag) => Self::Bool(flag),
            Json::Number(number) => Number::parse(number.as_str()).map_or_else(
                || Unknown::Other("the number is out of range".into()).into(),
                Self::Number,
            ),
            Json::String(text) => Self::String(text::shared(&text)),
            Json::Array(items) if items.is_empty() => Self::Array(Arc::default()),
            Json::Array(items) => Self::array(items.into_iter().map(Self::from)),
            Json::Object(entries) => {
                Self::object(entries.into_iter().map(|(key, value)| (key, value.into())))
            }
        }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        fn tagged<S: Serializer>(
            serializer: S,
            tag: &str,
            value: impl Serialize,
        ) -> Result<S::Ok, S::Error> {
            let mut map = serializer.serialize_map(Some(1))?;
            map.serialize_entry(tag, &value)?;
            map.end()
        }

        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(flag) => serializer.serialize_bool(*flag),
            Self::Number(number) => number
                .to_string()
                .parse::<serde_json::Number>()
                .map_err(S::Error::custom)?
                .serialize(serializer),
            Self::String(text) => serializer.serialize_str(text),
            Self::Array(items) => items.serialize(serializer),
            Self::Object(entries) => serializer.collect_map(&**entries),
            Self::Unknown(why) => tagged(serializer, "$unknown", why.to_string()),
            Self::Sensitive => tagged(serializer, "$sensitive", true),
        }
    }
}

/// One line of HCL, with no control character in it.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::Bool(flag) => flag.fmt(f),
            Self::Number(number) => number.fmt(f),
            Self::String(string) => f.write_str(&text::quote(string)),
            Self::Array(items) => write!(f, "[{}]", text::join(items.iter(), ", ")),
            Self::Object(entries) if entries.is_empty() => f.write_str("{}"),
            Self::Object(entries) => {
                let members = entries
                    .iter()
                    .map(|(key, value)| format!("{} = {value}", text::object_key(key)));

                write!(f, "{{ {} }}", text::join(members, ", "))
            }
            Self::Unknown(why) => write!(f, "(unknown: {})", text::printable(&why.to_string())),
            Self::Sensitive => f.write_str(text::HIDDEN),
        }
    }
}
