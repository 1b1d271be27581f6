//! How a provider turns a service's reply into attributes, as a table for each resource type.

use std::sync::Arc;

use regex::Regex;

use crate::live::Attributes;
use crate::model::{Schema, Shape, Value, conform};

pub struct Field {
    name: &'static str,
    from: Found,
    schema: Schema,
}

#[derive(Clone, Copy)]
pub enum Found {
    /// In the reply, at this path of names with dots between them.
    Reply(&'static str),
    /// A deprecated twin of this attribute. The provider reads it instead, once it is in use.
    Twin(&'static str),
    /// Part of the path that was read, or known only to Terraform.
    State,
    /// From the reply and the stored object.
    Derived(fn(&Value, &Value) -> Value),
}

impl Field {
    fn new(name: &'static str, shape: Shape, default: Value) -> Self {
        Self {
            name,
            from: Found::Reply(name),
            schema: Schema {
                default: Some(default),
                ..shape.into()
            },
        }
    }

    pub fn from(self, from: Found) -> Self {
        Self { from, ..self }
    }

    pub fn at(self, path: &'static str) -> Self {
        self.from(Found::Reply(path))
    }

    pub fn derived(self, read: fn(&Value, &Value) -> Value) -> Self {
        self.from(Found::Derived(read))
    }

    /// It keeps its live value when the configuration is silent.
    pub fn computed(self) -> Self {
        Self {
            schema: Schema {
                computed: true,
                default: None,
                ..self.schema
            },
            ..self
        }
    }

    pub fn read_only(self) -> Self {
        Self {
            schema: Schema {
                read_only: true,
                ..self.schema
            },
            ..self
        }
        .computed()
    }

    pub fn sensitive(self) -> Self {
        Self {
            schema: Schema {
                sensitive: true,
                ..self.schema
            },
            ..self
        }
    }
}

pub fn number(name: &'static str) -> Field {
    Field::new(name, Shape::Number, 0.into())
}

pub fn flag(name: &'static str, default: bool) -> Field {
    Field::new(name, Shape::Bool, Value::Bool(default))
}

pub fn text(name: &'static str, default: &str) -> Field {
    Field::new(name, Shape::String, default.into())
}

pub fn strings(name: &'static str, shape: fn(Box<Schema>) -> Shape) -> Field {
    let shape = shape(Box::new(Shape::String.into()));
    let empty = if matches!(shape, Shape::Map(_)) {
        Value::object::<&str>([])
    } else {
        Value::array([])
    };

    Field::new(name, shape, empty)
}

pub fn identity(name: &'static str) -> Field {
    text(name, "").computed().from(Found::State)
}

/// Its members are read under their own names.
pub fn block(
    name: &'static str,
    shape: fn(Box<Schema>) -> Shape,
    members: impl IntoIterator<Item = Field>,
) -> Field {
    let element = Shape::Object(
        members
            .into_iter()
            .map(|field| (field.name.into(), field.schema))
            .collect(),
    );

    let field = Field::new(name, shape(Box::new(element.into())), Value::array([]));
    Field {
        schema: Schema {
            block: true,
            nested: true,
            ..field.schema
        },
        ..field
    }
}

pub fn member<'a>(object: &'a Value, path: &str) -> &'a Value {
    path.split('.')
        .try_fold(object, |outer, name| outer.get(name))
        .unwrap_or(&Value::Null)
}

pub struct Table {
    pub schema: Arc<Schema>,
    /// A state is not trusted to name just any path, since some reads mint credentials.
    id: Regex,
    fields: Vec<Field>,
    /// From an attribute's name to the service's.
    spell: fn(&str) -> String,
}

impl Table {
    pub fn new(
        id: &str,
        spell: fn(&str) -> String,
        fields: impl IntoIterator<Item = Field>,
    ) -> Self {
        let fields: Vec<Field> = fields.into_iter().chain([identity("id")]).collect();
        let members = fields
            .iter()
            .map(|field| (field.name.into(), field.schema.clone()))
            .collect();

        let id = Regex::new(&format!("^(?:{id})$")).expect("a valid pattern");
        Self {
            schema: Arc::new(Shape::Object(members).into()),
            id,
            fields,
            spell,
        }
    }

    pub fn checked<'a>(&self, id: &'a str) -> Result<&'a str, String> {
        let id = Some(id.trim_matches('/')).filter(|id| self.id.is_match(id));
        id.ok_or_else(|| "its id in the state is not one that this type can have".into())
    }

    /// Only the attributes that the state has, as those are the ones that the provider's version knows.
    pub fn attributes(&self, reply: &Value, stored: &Value) -> Attributes {
        let mut values = Attributes::new();
        for field in &self.fields {
            let Some(before) = stored.get(field.name) else {
                continue;
            };

            let at =
                |path: &str| self.shaped(member(reply, &(self.spell)(path)), &field.schema, before);
            let read = match field.from {
                Found::State => before.clone(),
                Found::Twin(_) if before.is_blank() => before.clone(),
                Found::Twin(_) => at(field.name),
                Found::Reply(path) => at(path),
                Found::Derived(read) => conform(&read(reply, stored), None, Some(&field.schema)),
            };

            values.insert(field.name.into(), as_stored(&read, before));
            if let Found::Twin(current) = field.from
                && !read.is_blank()
                && member(stored, current).is_blank()
            {
                values
                    .entry(current.into())
                    .and_modify(|value| *value = member(stored, current).clone());
            }
        }

        values
    }

    /// In the state's types, with a block's members under the provider's names.
    fn shaped(&self, read: &Value, schema: &Schema, before: &Value) -> Value {
        let Some(element) = schema.element().filter(|_| schema.block) else {
            return conform(read, None, Some(schema));
        };

        let example = before.items().first().unwrap_or(&Value::Null);
        let one = |item: &Value| {
            Value::object(element.member_names().filter_map(|name| {
                let schema = element.member(name)?;
                let before = member(example, name);
                let value = self.shaped(member(item, &(self.spell)(name)), schema, before);
                let is_known = example.get(name).is_some() || !value.is_blank();
                is_known.then(|| {
                    (
                        name.clone(),
                        if value.is_null() {
                            schema.default.clone().unwrap_or_default()
                        } else {
                            value
                        },
                    )
                })
            }))
        };

        Value::array(
            if read.as_object().is_some() {
                std::slice::from_ref(read)
            } else {
                read.items()
            }
            .iter()
            .map(one),
        )
    }
}

/// Services have several ways to say "none", one of them `[""]`. They all keep the state's way.
pub fn as_stored(read: &Value, before: &Value) -> Value {
    let is_none = read.is_blank() || read.items() == ["".into()];
    match read {
        _ if is_none && before.is_blank() => before.clone(),
        Value::Array(_) if is_none => Value::array([]),
        _ => read.clone(),
    }
}
