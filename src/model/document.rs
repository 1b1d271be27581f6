//! Parses the JSON in a string. Every cause asks about the same few sides, so the latest long ones are remembered.

use std::cell::RefCell;
use std::collections::VecDeque;

use super::{Str, Value};

/// A shorter text is quick to parse again.
const MIN_REMEMBERED: usize = 4096;
/// The sides of one attribute, and an edited one.
const REMEMBERED: usize = 5;

thread_local!(static RECENT: RefCell<VecDeque<(Str, Option<Value>)>> = RefCell::default());

pub fn parse(text: &Str) -> Option<Value> {
    let parse = || serde_json::from_str(text).ok();
    if text.len() < MIN_REMEMBERED {
        return parse();
    }

    RECENT.with_borrow_mut(|recent| {
        let position = recent.iter().position(|(known, _)| known == text);
        let known = position.and_then(|position| recent.remove(position));
        let (text, document) = known.unwrap_or_else(|| (text.clone(), parse()));

        recent.push_front((text, document.clone()));
        recent.truncate(REMEMBERED);
        document
    })
}
