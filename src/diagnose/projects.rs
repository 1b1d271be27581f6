//! The numbers of the projects that a state knows. A service often answers with one where the id was written.

use std::collections::HashMap;

use super::vocabulary::VOCABULARY;
use crate::model::{Str, Value};

#[derive(Default)]
pub struct Projects(HashMap<Str, Str>);

impl Projects {
    /// From the resources and data sources that have both forms.
    pub fn among<'a>(objects: impl Iterator<Item = &'a Value>) -> Self {
        let both = |object: &Value| {
            let number = VOCABULARY.project_number.members_of(object).next()?;
            let id = VOCABULARY.project_id.members_of(object).next()?;
            id.scalar_text().zip(number.scalar_text())
        };

        Self(objects.filter_map(both).collect())
    }

    /// `None` if the state does not know the project with this id.
    pub fn has_number(&self, id: &str, number: &str) -> Option<bool> {
        self.0.get(id).map(|own| **own == *number)
    }
}
