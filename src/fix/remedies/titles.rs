//! How a fix names a value and a place.

use crate::fix::{Draft, Edit, Fix, Safety};
use crate::model::Value;
use crate::model::text::clip;

pub fn brief(value: &Value) -> String {
    clip(&value.to_string(), 40).into_owned()
}

/// A safe fix of one edit, whose title ends with where that is.
pub fn located_draft(title: &str, edit: Edit) -> Draft {
    let title = format!("{title} in {}", edit.span.location());
    Draft::new(Fix::new(title, Safety::Safe), vec![edit])
}
