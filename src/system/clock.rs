//! The date.

use std::time::SystemTime;

use chrono::{DateTime, NaiveDate, Utc};

/// In UTC.
pub fn today() -> NaiveDate {
    DateTime::<Utc>::from(SystemTime::now()).date_naive()
}
