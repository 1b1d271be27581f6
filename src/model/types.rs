//! Terraform's types, as it writes them in JSON.

use super::{Schema, Shape, Str, Value};

/// The types of an object's top-level attributes for which its schema fixes none. A value alone does not tell a list from
/// a tuple, or a map from an object. A type that is not known for sure is left out.
#[derive(Clone, Debug, Default)]
pub struct DynamicTypes(Vec<(Str, Value)>);

/// A value, and its type if that is known for sure.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Typed {
    pub value: Value,
    pub ty: Option<Value>,
}

impl DynamicTypes {
    pub fn get(&self, name: &str) -> Option<&Value> {
        let (_, ty) = self.0.iter().find(|(own, _)| &**own == name)?;
        Some(ty)
    }

    pub fn schema_of(&self, name: &str) -> Option<Schema> {
        Some(Shape::from_type(self.get(name)?).into())
    }

    /// Whether both know the type of `name`, and disagree.
    pub fn differ_at(&self, other: &Self, name: &str) -> bool {
        let both = self.get(name).zip(other.get(name));
        both.is_some_and(|(own, other)| !is_same_type(own, other))
    }
}

impl FromIterator<(Str, Value)> for DynamicTypes {
    fn from_iter<I: IntoIterator<Item = (Str, Value)>>(types: I) -> Self {
        Self(types.into_iter().collect())
    }
}

/// The type of a bare null or of an empty list's elements is left open, and fits any other.
fn is_same_type(a: &Value, b: &Value) -> bool {
    match (a, b) {
        _ if [a, b].iter().any(|ty| ty.as_str() == Some("dynamic")) => true,
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| is_same_type(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.keys().eq(b.keys()) && a.values().zip(b.values()).all(|(a, b)| is_same_type(a, b))
        }
        _ => a == b,
    }
}
