//! Gathers the secrets that values hold.

use std::collections::HashSet;

use super::known::Known;
use super::members::{is_block, is_secret_item, is_secret_member};
use super::scan;
use crate::model::{Str, Value};

#[derive(Default)]
struct Collector {
    found: HashSet<Str>,
    bundles: Vec<Value>,
    searched: HashSet<Str>,
}

/// `marked` are secret as a whole, and `others` are searched.
pub fn known_in(marked: &[Value], others: &[Value]) -> Known {
    let mut collector = Collector::default();
    marked.iter().for_each(|secret| collector.add(secret));
    others.iter().for_each(|value| collector.search(value));

    Known::new(collector.found, collector.bundles)
}

impl Collector {
    fn add(&mut self, secret: &Value) {
        match secret.scalar_text() {
            _ if secret.is_blank() || matches!(secret, Value::Bool(_)) => return,
            None => self.bundles.push(secret.clone()),
            Some(text) if self.found.insert(text.clone()) => self.search_text(&text),
            Some(_) => {}
        }

        let document = secret.as_document();
        let whole = document.as_ref().unwrap_or(secret);
        let members = whole.entries().filter(|(key, value)| !is_label(key, value));
        let parts = whole.items().iter().chain(members.map(|(_, value)| value));
        for part in parts.filter(|part| !is_small_number(part)) {
            self.add(part);
        }
    }

    fn search(&mut self, value: &Value) {
        if let Value::String(text) = value {
            return self.search_text(text);
        }

        for (index, item) in value.items().iter().enumerate() {
            if is_secret_item(value, index) {
                self.add(item);
            } else {
                self.search(item);
            }
        }

        for (name, member) in value.entries() {
            self.search_text(name);
            if !is_block(member) && is_secret_member(value, name, member) {
                self.add(member);
            } else {
                self.search(member);
            }
        }
    }

    fn search_text(&mut self, text: &Str) {
        if scan::is_too_plain(text) || !self.searched.insert(text.clone()) {
            return;
        }

        // A place in text can be misread, and hiding each mention of a mere word would hide half the report.
        let secrets = scan::secrets_in(text).into_iter();
        let distinctive = secrets.filter(|secret| !is_word(secret));
        self.found.extend(distinctive.map(Str::from));
    }
}

/// Bundles of credentials also name things, and those names are all over a report.
fn is_label(key: &str, value: &Value) -> bool {
    let is_resource_name = |text: &str| text.starts_with("crn:") || text.starts_with("arn:");
    key.ends_with("key_name") || value.as_str().is_some_and(is_resource_name)
}

/// Ports, sizes and lifetimes lie beside secrets, and everywhere else too.
fn is_small_number(value: &Value) -> bool {
    let Value::Number(number) = value else {
        return false;
    };

    number.as_i64().is_some_and(|n| n.unsigned_abs() < 100_000)
}

fn is_word(text: &str) -> bool {
    const LONGEST: usize = 12;
    let is_lower_case = text.bytes().skip(1).all(|byte| byte.is_ascii_lowercase());
    (is_lower_case && text.len() <= LONGEST) || text.parse::<u16>().is_ok()
}
