//! Follows a Terraform path into Kubernetes' `managedFields`, to the managers that own the field.
//!
//! Each manager has a tree of what it owns. `f:NAME` is a member, `k:{...}` the element with those members, `v:VALUE`
//! the element with that value, and `.` the node itself. All trees are walked together, since a node without children
//! in one tree is a whole value only if no other tree has children there.
//!
//! | Terraform | Kubernetes |
//! | --- | --- |
//! | `spec[0].container[1].image_pull_policy` | `f:spec`, `f:containers`, `k:{"name":"b"}`, `f:imagePullPolicy` |

use crate::live::{Layout, Manager, Managers};
use crate::model::{Path, Step, Value};

/// One value of the object, and who owns it.
pub struct Field<'a> {
    /// Kubernetes' names on the way to it, joined with dots. A list or map that is owned as a whole ends them.
    pub name: String,
    /// Empty if nobody does, or if the field was not found.
    pub owners: Vec<&'a Manager>,
}

/// A field for each value that `live` has at `path`.
pub fn fields_at<'a>(managers: &'a Managers, live: &'a Value, path: &Path) -> Vec<Field<'a>> {
    let (root, steps) = match (managers.layout, path.steps()) {
        (Layout::Blocks, steps) => (Some(live), steps),
        (Layout::Manifest, [first, steps @ ..])
            if first.name().is_some_and(|name| &**name == "object") =>
        {
            (live.get("object"), steps)
        }
        (Layout::Manifest, _) => return Vec::new(),
    };

    let start = root.map(|value| Place {
        value,
        is_block: managers.layout == Layout::Blocks,
        layout: managers.layout,
        names: Vec::new(),
        nodes: managers
            .entries
            .iter()
            .map(|manager| (manager, &manager.fields))
            .collect(),
    });

    let mut found = Vec::new();
    if let Some(place) = steps.iter().fold(start, |place, step| place?.child(step)) {
        place.gather(&mut found);
    }

    found
}

/// One place in the live object, and in the tree of each manager that reaches it.
#[derive(Clone)]
struct Place<'a> {
    value: &'a Value,
    /// Its members have Terraform's names, unlike the keys of a map.
    is_block: bool,
    layout: Layout,
    names: Vec<&'a str>,
    nodes: Vec<(&'a Manager, &'a Value)>,
}

impl<'a> Place<'a> {
    /// `None` if the live object has nothing there.
    fn child(&self, step: &Step) -> Option<Self> {
        let value = match step {
            Step::Attr(name) | Step::Key(name) => self.value.get(name)?,
            Step::Index(index) => self.value.items().get(*index)?,
        };

        let is_block = self.layout == Layout::Blocks && step.name().is_none();
        let mut child = Self {
            value,
            is_block,
            ..self.clone()
        };
        if self.keys().next().is_none() {
            return Some(child);
        }

        let key = match step.name() {
            Some(name) => self.key_of_member(name, value),
            None if is_block && self.is_single_object() => return Some(child),
            None => self.key_of_element(value),
        };

        let below = |(manager, node): &(&'a Manager, &'a Value)| Some((*manager, node.get(key?)?));
        child.nodes = self.nodes.iter().filter_map(below).collect();
        child
            .names
            .extend(key.and_then(|key| key.strip_prefix("f:")));
        Some(child)
    }

    /// Those of every tree here.
    fn keys(&self) -> impl Iterator<Item = &'a str> {
        let entries = self.nodes.iter().flat_map(|(_, node)| node.entries());
        entries.map(|(key, _)| &**key).filter(|key| *key != ".")
    }

    /// A list of one block, where Kubernetes has an object.
    fn is_single_object(&self) -> bool {
        self.value.items().len() == 1 && self.keys().all(|key| key.starts_with("f:"))
    }

    fn key_of_member(&self, name: &str, value: &Value) -> Option<&'a str> {
        let find = |wanted: &str| {
            let is_wanted = |field: &str| self.is_spelling_of(wanted, field);
            self.keys()
                .find(|key| key.strip_prefix("f:").is_some_and(is_wanted))
        };

        let may_be_plural = self.is_block && value.as_array().is_some();
        find(name).or_else(|| find(&plural(name)).filter(|_| may_be_plural))
    }

    fn is_spelling_of(&self, name: &str, field: &str) -> bool {
        if self.is_block {
            is_snake_case_of(name, field)
        } else {
            name == field
        }
    }

    /// `None` also for a key that fits several elements.
    fn key_of_element(&self, element: &Value) -> Option<&'a str> {
        let key = self.keys().find(|key| self.identifies(key, element))?;
        let fitting = self
            .value
            .items()
            .iter()
            .filter(|other| self.identifies(key, other));

        (fitting.count() == 1).then_some(key)
    }

    fn identifies(&self, key: &str, element: &Value) -> bool {
        let Some((kind, json)) = key.split_once(':') else {
            return false;
        };
        let Ok(wanted) = serde_json::from_str::<Value>(json) else {
            return false;
        };

        let has_member = |field: &str, value: &Value| {
            element.entries().any(|(name, own)| {
                let is_named = match self.layout {
                    Layout::Blocks => is_snake_case_of(name, field),
                    Layout::Manifest => &**name == field,
                };
                is_named && is_same_scalar(own, value)
            })
        };

        match kind {
            "k" => {
                !wanted.is_blank()
                    && wanted
                        .entries()
                        .all(|(field, value)| has_member(field, value))
            }
            "v" => is_same_scalar(element, &wanted),
            _ => false,
        }
    }

    fn gather(&self, found: &mut Vec<Field<'a>>) {
        // A block lists the attributes that are not set as well.
        let is_unset = |value: &Value| value.is_null() || (self.is_block && value.is_blank());
        let members = self.value.entries().filter(|(_, value)| !is_unset(value));
        let members = members.map(|(name, _)| Step::Key(name.clone()));
        let elements = (0..self.value.items().len()).map(Step::Index);

        let parts: Vec<Self> = members
            .chain(elements)
            .filter_map(|step| self.child(&step))
            .collect();
        if parts.is_empty() {
            found.push(self.field());
        }

        for part in parts {
            part.gather(found);
        }
    }

    /// Owning what lies within a field is not owning the field.
    fn field(&self) -> Field<'a> {
        let owning = self
            .nodes
            .iter()
            .filter(|(_, node)| node.is_blank() || node.get(".").is_some());

        Field {
            name: self.names.join("."),
            owners: owning.map(|(manager, _)| *manager).collect(),
        }
    }
}

/// Case is no guide to where words end, as in `cluster_ip` for `clusterIP`.
fn is_snake_case_of(name: &str, field: &str) -> bool {
    name.replace('_', "").eq_ignore_ascii_case(field)
}

fn plural(name: &str) -> String {
    match name.strip_suffix('y') {
        Some(stem) => format!("{stem}ies"),
        None if name.ends_with('s') => format!("{name}es"),
        None => format!("{name}s"),
    }
}

/// The provider stores some numbers as text.
fn is_same_scalar(a: &Value, b: &Value) -> bool {
    a.scalar_text()
        .is_some_and(|text| Some(text) == b.scalar_text())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;

    /// "field owners" for each value at `path`. `trees` are by the manager's name.
    fn owners(layout: Layout, live: &Json, trees: &Json, path: &str) -> Vec<String> {
        let manager = |(name, tree): (&String, &Json)| {
            Manager::from_entry(&json!({"manager": name, "fieldsV1": tree}).into())
        };
        let entries = trees.as_object().unwrap().iter().map(manager).collect();
        let managers = Managers {
            layout,
            entries,
            has_autoscaler: None,
        };

        let line = |field: &Field| {
            let names: Vec<&str> = field.owners.iter().map(|owner| &*owner.name).collect();
            format!("{} {}", field.name, names.join("+"))
        };

        let live = live.clone().into();
        fields_at(&managers, &live, &path.parse().unwrap())
            .iter()
            .map(line)
            .collect()
    }

    #[test]
    fn an_element_is_found_by_its_key_and_not_by_its_position() {
        let live = json!({"spec": [{"container": [
            {"name": "b", "image_pull_policy": "Never"},
            {"name": "a", "image_pull_policy": "Always"},
        ]}]});
        let tree =
            |key: &str| json!({"f:spec": {"f:containers": {key: {"f:imagePullPolicy": {}}}}});
        let trees = json!({"one": tree(r#"k:{"name":"a"}"#), "two": tree(r#"k:{"name":"b"}"#)});

        assert_eq!(
            owners(
                Layout::Blocks,
                &live,
                &trees,
                "spec[0].container[0].image_pull_policy"
            ),
            ["spec.containers.imagePullPolicy two"]
        );
    }

    #[test]
    fn every_member_of_a_key_must_fit_one_element() {
        let port = |protocol: &str| json!({"port": 53, "protocol": protocol, "name": "dns"});
        let trees =
            json!({"one": {"f:ports": {r#"k:{"port":53,"protocol":"UDP"}"#: {"f:name": {}}}}});
        let at = |ports: Json, path| owners(Layout::Blocks, &json!({"port": ports}), &trees, path);

        assert_eq!(
            at(json!([port("TCP"), port("UDP")]), "port[1].name"),
            ["ports.name one"]
        );
        assert_eq!(
            at(json!([port("TCP"), port("UDP")]), "port[0].name"),
            ["ports "]
        );
        assert_eq!(
            at(json!([port("UDP"), port("UDP")]), "port[0].name"),
            ["ports "]
        );
    }

    #[test]
    fn the_key_of_a_map_is_taken_as_it_is() {
        let live = json!({"data": {"log_level": "a", "logLevel": "b", "other": ""}});
        let trees = json!({"one": {"f:data": {}}, "two": {"f:data": {"f:logLevel": {}}}});

        assert_eq!(
            owners(Layout::Blocks, &live, &trees, "data"),
            ["data.logLevel two", "data ", "data "]
        );
    }

    #[test]
    fn a_list_without_keys_is_owned_as_a_whole() {
        let live = json!({"rule": [{"verbs": ["get"]}, {"verbs": ["list"]}]});
        let trees = json!({"one": {"f:rules": {}}});

        assert_eq!(
            owners(Layout::Blocks, &live, &trees, "rule[1].verbs[0]"),
            ["rules one"]
        );
        assert!(owners(Layout::Blocks, &live, &trees, "rule[2]").is_empty());
    }

    #[test]
    fn a_manifest_has_the_names_of_kubernetes() {
        let object = json!({"spec": {"replicas": 3, "finalizers": ["a", "b"]}});
        let live = json!({"object": object, "manifest": object});
        let trees = json!({
            "one": {"f:spec": {"f:replicas": {}}},
            "two": {"f:spec": {"f:replicas": {}, "f:finalizers": {r#"v:"b""#: {}}}},
        });
        let at = |path| owners(Layout::Manifest, &live, &trees, path);

        assert_eq!(at("object.spec.replicas"), ["spec.replicas one+two"]);
        assert_eq!(at("object.spec.finalizers[1]"), ["spec.finalizers two"]);
        assert!(at("manifest.spec.replicas").is_empty());
    }
}
