//! Writes the model as HCL, with the files that its data sources read.

use std::collections::BTreeMap;

use serde_json::json;

use super::kinds::{Kind, READ_FILE, REMOTE_STATE, Type};
use super::model::{
    Attribute, Block, Configuration, Expression, Ignored, Module, Reference, Repetition, Trigger,
};

/// Every provider is installed from the start, so that no edit needs another `init`.
const ROOT_HEADER: &str = r#"terraform {
  required_providers {
    archive = { source = "hashicorp/archive" }
    local   = { source = "hashicorp/local" }
    null    = { source = "hashicorp/null" }
    random  = { source = "hashicorp/random" }
    time    = { source = "hashicorp/time" }
  }
}

data "local_file" "keys" {
  filename = "keys.txt"
}
"#;

/// A module names a provider in order to call its functions.
const MODULE_HEADER: &str = r#"terraform {
  required_providers {
    time = { source = "hashicorp/time" }
  }
}
"#;

/// Contents by path.
pub fn files(configuration: &Configuration) -> BTreeMap<String, String> {
    let renderer = Renderer { configuration };

    let mut files = BTreeMap::new();
    files.insert("main.tf".into(), renderer.module(None, ROOT_HEADER));
    files.insert("keys.txt".into(), configuration.listed_keys.join(","));

    for block in &configuration.blocks {
        if block.kind == Kind::Call {
            let text = renderer.module(Some(block.id), MODULE_HEADER);
            files.insert(format!("modules/m{}/main.tf", block.id), text);
        } else if block.kind == READ_FILE {
            let text = block.file_content.clone();
            files.insert(format!("read/{}.txt", block.name), text);
        } else if block.kind == REMOTE_STATE {
            let text = state_with_output(&block.file_content);
            files.insert(format!("read/{}.json", block.name), text);
        }
    }

    files
}

fn state_with_output(value: &str) -> String {
    let outputs = json!({"value": {"type": "string", "value": value}});
    json!({"version": 4, "serial": 1, "lineage": "upstream", "outputs": outputs}).to_string()
}

/// A block of HCL. An entry of its body may have many lines.
pub fn braces(header: &str, body: &[String]) -> String {
    let mut text = format!("{header} {{\n");
    for line in body.iter().flat_map(|entry| entry.lines()) {
        text += &format!("  {line}\n");
    }

    text + "}\n"
}

struct Renderer<'a> {
    configuration: &'a Configuration,
}

impl Renderer<'_> {
    fn module(&self, module: Module, header: &str) -> String {
        let mut parts = vec![header.to_owned()];

        for block in self.configuration.blocks_in(module) {
            parts.push(self.block(block));
        }

        for statement in &self.configuration.statements {
            if statement.module == module {
                parts.push(statement.text.clone());
            }
        }

        parts.join("\n")
    }

    fn block(&self, block: &Block) -> String {
        match block.kind {
            Kind::Variable | Kind::Argument => self.variable(block),
            Kind::Local => braces(
                "locals",
                &[format!("{} = {}", block.name, self.value(block))],
            ),
            Kind::Output => self.output(block),
            Kind::Call => self.call(block),
            Kind::Resource(resource) => self.resource("resource", resource, block),
            Kind::Data(source) => self.resource("data", source, block),
        }
    }

    fn variable(&self, block: &Block) -> String {
        let mut body = vec!["type = string".to_owned()];

        if block.kind == Kind::Variable {
            body.push(format!("default = {}", self.value(block)));
        }
        if block.is_sensitive {
            body.push("sensitive = true".into());
        }

        braces(&format!("variable {:?}", block.name), &body)
    }

    fn output(&self, block: &Block) -> String {
        let value = self.value(block);

        let body = if block.is_sensitive {
            vec![format!("value = {value}"), "sensitive = true".into()]
        } else if block.may_be_sensitive && block.module.is_none() {
            vec![format!("value = nonsensitive(sensitive({value}))")]
        } else {
            vec![format!("value = {value}")]
        };

        braces(&format!("output {:?}", block.name), &body)
    }

    fn call(&self, call: &Block) -> String {
        let folder = call.module.map_or("./modules", |_| "..");
        let mut body = vec![format!(r#"source = "{folder}/m{}""#, call.id)];
        body.extend(repetition(call));

        for block in self.configuration.blocks_in(Some(call.id)) {
            if block.kind == Kind::Argument {
                let value = self.expression(&block.value, call);
                body.push(format!("{} = {value}", block.name));
            }
        }

        body.extend(self.depends_on(call));
        braces(&format!("module {:?}", call.name), &body)
    }

    fn resource(&self, keyword: &str, resource: &Type, block: &Block) -> String {
        let mut body = Vec::from_iter(repetition(block));

        for argument in resource.arguments {
            let argument = argument
                .replace("NAME", &block.name)
                .replace("KEY", key(block))
                .replace("VALUE", &self.value(block));
            body.push(argument);
        }

        body.extend(self.depends_on(block));
        body.extend(self.lifecycle(resource, block));

        let header = format!("{keyword} {:?} {:?}", resource.name, block.name);
        braces(&header, &body)
    }

    fn depends_on(&self, block: &Block) -> Option<String> {
        let targets: Vec<String> = block
            .depends_on
            .iter()
            .map(|target| self.configuration.block(*target).address())
            .collect();

        (!targets.is_empty()).then(|| format!("depends_on = [{}]", targets.join(", ")))
    }

    fn lifecycle(&self, resource: &Type, block: &Block) -> Option<String> {
        let lifecycle = &block.lifecycle;
        let configured = resource.attribute(Attribute::Configured);
        let mut body = Vec::new();

        match lifecycle.ignore_changes {
            Some(Ignored::Argument) => body.push(format!("ignore_changes = [{configured}]")),
            Some(Ignored::All) => body.push("ignore_changes = all".into()),
            None => {}
        }

        if let Some(trigger) = lifecycle.replace_triggered_by
            && let Some(trigger) = self.trigger(trigger)
        {
            body.push(format!("replace_triggered_by = [{trigger}]"));
        }

        if lifecycle.create_before_destroy {
            body.push("create_before_destroy = true".into());
        }

        if lifecycle.has_postcondition {
            let check = [
                format!("condition = self.{configured} != null"),
                r#"error_message = "It is always set.""#.into(),
            ];
            body.push(braces("postcondition", &check));
        }

        (!body.is_empty()).then(|| braces("lifecycle", &body))
    }

    /// Terraform refuses a trigger on a resource that has no instance.
    fn trigger(&self, trigger: Trigger) -> Option<String> {
        let target = self.configuration.block(trigger.target());
        let index = self.configuration.first_index(target)?;
        let address = target.address();

        Some(match (trigger, target.kind) {
            (Trigger::Attribute(_, attribute), Kind::Resource(resource)) => {
                format!("{address}{index}.{}", resource.attribute(attribute))
            }
            _ => address,
        })
    }

    fn value(&self, block: &Block) -> String {
        self.expression(&block.value, block)
    }

    /// `owner` is the block that it is written in.
    fn expression(&self, expression: &Expression, owner: &Block) -> String {
        match expression {
            Expression::Literal(text) => format!("{text:?}"),
            Expression::Reference(reference) => self.reference(*reference),
            Expression::Key => key(owner).into(),
            Expression::Unstable(call) => (*call).into(),
            Expression::Wrapped(outer, inner) => {
                outer.replace("VALUE", &self.expression(inner, owner))
            }
            Expression::Template(left, right) => {
                let left = self.expression(left, owner);
                let right = self.expression(right, owner);
                format!(r#""${{{left}}}-${{{right}}}""#)
            }
        }
    }

    fn reference(&self, reference: Reference) -> String {
        let target = self.configuration.block(reference.target);

        match target.kind {
            Kind::Resource(resource) | Kind::Data(resource) => {
                let attribute = resource.attribute(reference.attribute);
                self.attribute(target, attribute, reference.takes_all)
            }
            Kind::Output => {
                let call = self.configuration.block(target.module.unwrap());
                self.attribute(call, &target.name, reference.takes_all)
            }
            _ => target.address(),
        }
    }

    fn attribute(&self, block: &Block, attribute: &str, takes_all: bool) -> String {
        let address = block.address();

        match (&block.repetition, self.configuration.first_index(block)) {
            (Repetition::Single, _) => format!("{address}.{attribute}"),
            (_, Some(index)) if !takes_all => format!("{address}{index}.{attribute}"),
            (Repetition::Count(_), _) => format!(r#"join("+", {address}[*].{attribute})"#),
            _ => format!(r#"join("+", [for one in {address} : one.{attribute}])"#),
        }
    }
}

fn repetition(block: &Block) -> Option<String> {
    match &block.repetition {
        Repetition::Single => None,
        Repetition::Count(count) => Some(format!("count = {count}")),
        Repetition::ForEach(keys) => Some(format!("for_each = toset({keys:?})")),
        Repetition::Listed => {
            Some(r#"for_each = toset(split(",", data.local_file.keys.content))"#.into())
        }
    }
}

fn key(block: &Block) -> &'static str {
    match block.repetition {
        Repetition::Single => r#""only""#,
        Repetition::Count(_) => "tostring(count.index)",
        Repetition::ForEach(_) | Repetition::Listed => "each.key",
    }
}
