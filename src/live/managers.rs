//! A service's own record of who set each field of an object, as Kubernetes keeps one in `managedFields`.

use crate::model::{Str, Value};

#[derive(Clone, Debug)]
pub struct Managers {
    pub layout: Layout,
    pub entries: Vec<Manager>,
    /// Whether a horizontal pod autoscaler targets the object now. `None` if that is not known.
    pub has_autoscaler: Option<bool>,
}

/// How a resource type's attributes stand for the object's fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// Names are in snake case, a list of blocks has a singular name, and a nested object is a list of one.
    Blocks,
    /// The attribute `object` holds the fields as they are.
    Manifest,
}

/// One client, and the fields whose present values it wrote.
#[derive(Clone, Debug)]
pub struct Manager {
    /// The client chooses it, so it can be any text.
    pub name: Str,
    pub subresource: Option<Str>,
    /// When it last changed any of its fields.
    pub time: Option<Str>,
    /// A tree in the format `FieldsV1`.
    pub fields: Value,
}

impl Manager {
    /// From an element of `managedFields`.
    pub fn from_entry(entry: &Value) -> Self {
        let text = |name: &str| entry.get(name).and_then(Value::scalar_text);

        Self {
            name: text("manager").unwrap_or_default(),
            subresource: text("subresource"),
            time: text("time"),
            fields: entry.get("fieldsV1").cloned().unwrap_or_default(),
        }
    }
}
