//! Terraform 0.11's state: format 3, and the flat attributes that outlive it in format 4.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::stored::{Flat, Output, State, Stored, Wire};
use crate::model::{
    Address, InstanceKey, Mode, ModulePath, ProviderSource, ResourceName, Str, Value,
};

/// `x.#` is the length of a list or set, `x.%` the size of a map, and `x.0.y` lies in an element. Leaves stay text.
pub fn unflatten(flat: &Flat) -> Value {
    let entries = flat
        .iter()
        .map(|(key, value)| (key.as_str(), value.as_str()));
    object(entries.collect(), 0)
}

/// Far beyond any schema's nesting.
const MAX_DEPTH: usize = 64;

fn by_first_step<'a>(
    entries: Vec<(&'a str, &'a str)>,
) -> BTreeMap<&'a str, Vec<(&'a str, &'a str)>> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (key, value) in entries {
        let (first, rest) = key.split_once('.').unwrap_or((key, ""));
        groups.entry(first).or_default().push((rest, value));
    }

    groups
}

fn object(entries: Vec<(&str, &str)>, depth: usize) -> Value {
    Value::object(
        by_first_step(entries)
            .into_iter()
            .map(|(name, within)| (name, member(within, depth + 1))),
    )
}

fn member(mut entries: Vec<(&str, &str)>, depth: usize) -> Value {
    if let [("", leaf)] = entries[..] {
        return leaf.into();
    }

    let is_sequence = entries.iter().any(|(key, _)| *key == "#");
    let is_map = entries.iter().any(|(key, _)| *key == "%");
    entries.retain(|(key, _)| !matches!(*key, "#" | "%"));
    let is_indexed = entries.iter().all(|(key, _)| {
        key.split('.')
            .next()
            .is_some_and(|index| index.parse::<i64>().is_ok())
    });

    if is_sequence && is_indexed && depth < MAX_DEPTH {
        let mut elements = Vec::from_iter(by_first_step(entries));
        elements.sort_by_key(|(index, _)| index.parse::<i64>().ok());
        Value::array(
            elements
                .into_iter()
                .map(|(_, within)| member(within, depth + 1)),
        )
    } else if is_map || is_sequence || depth >= MAX_DEPTH {
        // A map's keys can hold dots, and before 0.7 its size was `#` too.
        Value::object(entries.into_iter().map(|(key, value)| (key, value.into())))
    } else {
        object(entries, depth)
    }
}

#[derive(Deserialize)]
pub struct File {
    serial: Option<u64>,
    #[serde(default)]
    modules: Vec<Module>,
}

#[derive(Deserialize)]
struct Module {
    path: Vec<Str>,
    outputs: Option<BTreeMap<Str, Output>>,
    resources: Option<BTreeMap<String, Resource>>,
}

#[derive(Deserialize)]
struct Resource {
    #[serde(rename = "type")]
    type_name: Str,
    provider: Option<String>,
    primary: Option<Object>,
    deposed: Option<Vec<Object>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Object {
    id: String,
    attributes: Option<Flat>,
    meta: Value,
    tainted: bool,
}

impl From<File> for State {
    fn from(file: File) -> Self {
        let mut state = Self {
            serial: file.serial,
            ..Self::default()
        };

        for module in file.modules {
            for (name, output) in module.outputs.into_iter().flatten() {
                if output.sensitive {
                    state.sensitive_outputs.push(output.value.clone());
                }
                if module.path.len() == 1 {
                    // Its type is only a word such as "list".
                    state.outputs.insert(
                        name,
                        Output {
                            ty: Value::Null,
                            ..output
                        },
                    );
                }
            }

            let mut path = ModulePath::default();
            for name in module.path.into_iter().skip(1) {
                path = path.child(name, None);
            }

            for (key, resource) in module.resources.into_iter().flatten() {
                state.objects.extend(objects(&path, &key, resource));
            }
        }

        state
    }
}

/// `key` is `[data.]type.name[.index]`.
fn address_of(module: &ModulePath, key: &str, type_name: &Str) -> Address {
    let (mode, key) = match key.strip_prefix("data.") {
        Some(rest) => (Mode::Data, rest),
        None => (Mode::Managed, key),
    };

    let mut parts = key.split('.').skip(1);
    let name = parts.next().unwrap_or(key);
    let index = parts.next().and_then(|index| index.parse().ok());

    let resource = ResourceName {
        mode,
        type_name: type_name.clone(),
        name: name.into(),
    };
    Address::new(module.clone(), resource, index.map(InstanceKey::Index))
}

/// The source and the alias in `[module.m.]provider.type[.alias]`. Without a type there, the resource's implies one.
fn provider_of(written: &str, type_name: &str) -> (ProviderSource, Option<Str>) {
    let local = written.rsplit("provider.").next().unwrap_or_default();
    let mut parts = local.split('.').filter(|part| !part.is_empty());

    let implied = type_name.split('_').next().unwrap_or_default();
    let source = ProviderSource::new(parts.next().unwrap_or(implied));
    let alias = parts.next().map(Str::from);
    (source, alias)
}

fn objects(module: &ModulePath, key: &str, resource: Resource) -> Vec<Stored> {
    let address = address_of(module, key, &resource.type_name);
    let written = resource.provider.unwrap_or_default();
    let (source, alias) = provider_of(&written, &resource.type_name);

    let stored = |object: Object, deposed: Option<Str>| {
        let mut flat = object.attributes.unwrap_or_default();
        flat.entry("id".into()).or_insert(object.id);
        let version = object
            .meta
            .get("schema_version")
            .and_then(|version| version.scalar_text()?.parse().ok());

        Stored {
            address: Address {
                deposed,
                ..address.clone()
            },
            provider: source.clone(),
            provider_alias: alias.clone(),
            provider_in_module: written.starts_with("module."),
            attributes: unflatten(&flat),
            sensitive: Vec::new(),
            tainted: object.tainted,
            wire: Wire {
                schema_version: version.unwrap_or(0),
                flat: Some(flat),
                ..Wire::default()
            },
        }
    };

    let mut objects = Vec::new();
    if let Some(primary) = resource.primary {
        objects.push(stored(primary, None));
    }
    for (index, object) in resource.deposed.into_iter().flatten().enumerate() {
        let deposed_key = format!("{:08x}", index + 1);
        objects.push(stored(object, Some(deposed_key.into())));
    }

    objects
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn lists_sets_and_maps_get_their_shape_back() {
        let flat = json!({"id": "i", "list.#": "11", "list.2": "b", "list.10": "c", "none.#": "0", "tags.%": "1", "tags.a.b": "c",
                          "old.#": "1", "old.k": "v", "set.#": "1", "set.2541.port": "80", "set.2541.cidrs.#": "1", "set.2541.cidrs.0": "x"});
        crate::fuzz::text(&[flat.to_string()], 2000, |text| {
            serde_json::from_str(text)
                .map(|flat| unflatten(&flat))
                .is_ok()
        });

        let expected = json!({"id": "i", "list": ["b", "c"], "none": [], "tags": {"a.b": "c"}, "old": {"k": "v"},
                              "set": [{"port": "80", "cidrs": ["x"]}]});
        assert_eq!(
            unflatten(&serde_json::from_value(flat).unwrap()),
            expected.into()
        );
    }
}
