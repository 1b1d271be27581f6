//! Addresses of modules, resources and their instances.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize, Serializer};

use super::{Str, text};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "serde_json::Value")]
pub enum InstanceKey {
    Index(usize),
    Name(Str),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ModuleStep {
    pub name: Str,
    pub key: Option<InstanceKey>,
}

/// A module instance. The root's path is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct ModulePath(Arc<[ModuleStep]>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Managed,
    Data,
    Ephemeral,
    /// An output of the root module, which a plan changes as it does an object.
    Output,
}

/// A resource block within its module.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ResourceName {
    pub mode: Mode,
    pub type_name: Str,
    pub name: Str,
}

/// One object: a resource instance, or an old object of that instance that awaits destruction.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Address {
    pub module: ModulePath,
    pub resource: ResourceName,
    pub key: Option<InstanceKey>,
    pub deposed: Option<Str>,
}

impl Address {
    /// Without any instance's key, as a state lists it among dependencies.
    pub fn block_name(&self) -> String {
        let steps = self.module.steps().iter();
        let calls: String = steps.map(|step| format!("module.{}.", step.name)).collect();

        format!("{calls}{}", self.resource)
    }

    pub fn new(module: ModulePath, resource: ResourceName, key: Option<InstanceKey>) -> Self {
        Self {
            module,
            resource,
            key,
            deposed: None,
        }
    }

    pub fn of_output(name: Str) -> Self {
        let resource = ResourceName {
            mode: Mode::Output,
            type_name: "output".into(),
            name,
        };

        Self::new(ModulePath::default(), resource, None)
    }

    pub fn type_name(&self) -> &str {
        &self.resource.type_name
    }

    pub fn is_managed(&self) -> bool {
        self.resource.mode == Mode::Managed
    }

    pub fn is_data(&self) -> bool {
        self.resource.mode == Mode::Data
    }

    pub fn is_output(&self) -> bool {
        self.resource.mode == Mode::Output
    }
}

impl ModulePath {
    pub fn steps(&self) -> &[ModuleStep] {
        &self.0
    }

    pub fn child(&self, name: Str, key: Option<InstanceKey>) -> Self {
        self.0
            .iter()
            .cloned()
            .chain([ModuleStep { name, key }])
            .collect()
    }

    /// Whether the two come from the same module call, under different keys.
    pub fn is_sibling_of(&self, other: &Self) -> bool {
        let own_calls = self.0.iter().map(|step| &step.name);
        let other_calls = other.0.iter().map(|step| &step.name);

        self != other && own_calls.eq(other_calls)
    }

    /// The address of something in this module.
    pub fn qualify(&self, name: impl fmt::Display) -> String {
        if self.0.is_empty() {
            name.to_string()
        } else {
            format!("{self}.{name}")
        }
    }
}

/// Reads a leading `[0]` or `["key"]`, and returns it with what follows.
pub(super) fn split_key(source: &str) -> Option<(InstanceKey, &str)> {
    let inside = source.strip_prefix('[')?;
    if !inside.starts_with('"') {
        let (digits, rest) = inside.split_once(']')?;
        return Some((InstanceKey::Index(digits.parse().ok()?), rest));
    }

    // A key can hold `"]` too, so the literal ends at the first such place where it parses.
    inside.match_indices("\"]").find_map(|(end, _)| {
        let literal = hcl_edit::parser::parse_expr(&inside[..=end]).ok()?;
        Some((
            InstanceKey::Name(literal.as_str()?.into()),
            &inside[end + 2..],
        ))
    })
}

impl FromIterator<ModuleStep> for ModulePath {
    fn from_iter<I: IntoIterator<Item = ModuleStep>>(steps: I) -> Self {
        Self(steps.into_iter().collect())
    }
}

impl TryFrom<String> for ModulePath {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        let invalid = || format!("{} is not a module address", text::quote(&source));
        let mut steps = Vec::new();
        let mut rest = source.as_str();
        while !rest.is_empty() {
            let keyword = if steps.is_empty() {
                "module."
            } else {
                ".module."
            };
            let call = rest.strip_prefix(keyword).ok_or_else(invalid)?;
            let (name, after_name) = call.split_at(call.find(['.', '[']).unwrap_or(call.len()));

            let mut step = ModuleStep {
                name: name.into(),
                key: None,
            };
            rest = after_name;
            if rest.starts_with('[') {
                let (key, after_key) = split_key(rest).ok_or_else(invalid)?;
                step.key = Some(key);
                rest = after_key;
            }

            steps.push(step);
        }

        Ok(Self(steps.into()))
    }
}

impl TryFrom<serde_json::Value> for InstanceKey {
    type Error = &'static str;

    fn try_from(json: serde_json::Value) -> Result<Self, Self::Error> {
        if let Some(name) = json.as_str() {
            return Ok(Self::Name(name.into()));
        }

        json.as_u64()
            .and_then(|index| index.try_into().ok())
            .map(Self::Index)
            .ok_or("an instance key must be a string or a whole number")
    }
}

impl fmt::Display for InstanceKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Index(index) => write!(f, "[{index}]"),
            Self::Name(name) => write!(f, "[{}]", text::quote(name)),
        }
    }
}

impl fmt::Display for ModuleStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "module.{}", text::printable(&self.name))?;
        if let Some(key) = &self.key {
            key.fmt(f)?;
        }

        Ok(())
    }
}

impl fmt::Display for ModulePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text::join(self.steps(), "."))
    }
}

impl fmt::Display for ResourceName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = match self.mode {
            Mode::Managed | Mode::Output => "",
            Mode::Data => "data.",
            Mode::Ephemeral => "ephemeral.",
        };

        write!(
            f,
            "{prefix}{}.{}",
            text::printable(&self.type_name),
            text::printable(&self.name)
        )
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.module.qualify(&self.resource))?;
        if let Some(key) = &self.key {
            key.fmt(f)?;
        }
        if let Some(key) = &self.deposed {
            write!(f, " (deposed {})", text::printable(key))?;
        }

        Ok(())
    }
}

impl Serialize for Address {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn module_keys_may_hold_dots_quotes_and_brackets() {
        let source = r#"module.a["x.\"].module.y"].module.b[0].module.c"#;
        let path = ModulePath::try_from(source.to_owned()).unwrap();
        assert_eq!(path.steps().len(), 3);
        assert_eq!(
            path.steps()[0].key,
            Some(InstanceKey::Name("x.\"].module.y".into()))
        );

        assert_eq!(path.to_string(), source);
    }
}
