//! Places in which a service keeps its own books, although a configuration could set them.

use super::outlook::Setting;
use crate::diagnose::equivalence::version;
use crate::diagnose::vocabulary::VOCABULARY;
use crate::diagnose::words::Words;
use crate::diagnose::{Comparison, Row, Side};
use crate::model::{Step, Value};

pub fn is_bookkeeping(comparison: &Comparison, row: &Row, setting: Setting) -> bool {
    match row.path.steps().last() {
        Some(Step::Key(key)) => VOCABULARY.platform_key.fits(key),
        Some(Step::Index(_)) => is_generated_element(row),
        Some(Step::Attr(name)) => {
            may_be_computed(row, setting) && is_kept_by_service(comparison, row, name)
        }
        None => false,
    }
}

/// A name says who sets a value only where the configuration may leave that to the service.
fn may_be_computed(row: &Row, setting: Setting) -> bool {
    let is_configured = row.get(Side::Config).is_some_and(|set| !set.is_null());
    let is_computed = row.schema.is_none_or(|schema| schema.computed);

    setting == Setting::Unset || (is_computed && !is_configured)
}

fn is_kept_by_service(comparison: &Comparison, row: &Row, name: &str) -> bool {
    let words = Words::of(name);

    VOCABULARY.kept_record.fits(&words)
        || is_status(row, &words)
        || is_upgrade(row, &words)
        || is_assigned_address(row, &words)
        || shows_attached_address(comparison, name)
        || is_copy_of_object(row)
}

fn is_status(row: &Row, name: &Words) -> bool {
    let is_switch = |side| {
        let text = row.get(side).and_then(Value::as_str);
        text.is_some_and(|text| VOCABULARY.switch_position.fits(text))
    };

    VOCABULARY.status.fits(name) && !is_switch(Side::Live)
}

/// Services raise versions and never lower them. They leave those of protocols alone.
fn is_upgrade(row: &Row, name: &Words) -> bool {
    let numbers = |side| Some(version(&row.get(side)?.scalar_text()?));

    VOCABULARY.version.fits(name)
        && !VOCABULARY.protocol.fits(name)
        && numbers(Side::Live) > numbers(Side::State)
}

/// A flag or a list under such a name opens something up, and is no address that was handed out.
fn is_assigned_address(row: &Row, name: &Words) -> bool {
    let is_text = |side| row.get(side).and_then(Value::as_str).is_some();

    VOCABULARY.assigned_address.fits(name) && (is_text(Side::State) || is_text(Side::Live))
}

fn shows_attached_address(comparison: &Comparison, name: &str) -> bool {
    let is_address = |type_name: &str| VOCABULARY.address_type.fits(&Words::of(type_name));

    VOCABULARY.has_address_flag.fits(name)
        && comparison
            .neighbours()
            .iter()
            .any(|other| is_address(other.address.type_name()))
}

/// A computed attribute of no fixed type holds the object as its service returns it, with all that the service adds.
fn is_copy_of_object(row: &Row) -> bool {
    row.schema
        .is_some_and(|schema| schema.computed && schema.is_dynamic())
}

fn is_generated_element(row: &Row) -> bool {
    let element = row.get(Side::Live).or(row.get(Side::State));
    let name = element.and_then(|element| VOCABULARY.element_name.members_of(element).next());

    name.and_then(Value::as_str)
        .is_some_and(|name| VOCABULARY.generated_name.fits(name))
}
