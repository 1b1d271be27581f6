//! What references to resources and data sources read.

use crate::model::{Address, Path, Schema, Value};

/// An object that references can read.
pub struct Known<'a> {
    pub value: Value,
    pub sensitive: &'a [Path],
    pub schema: Option<&'a Schema>,
    /// From a plan, so that edits of the configuration are already in it.
    pub planned: bool,
}

pub trait Objects {
    fn get(&self, address: &Address) -> Option<Known<'_>>;

    /// Whether the next apply changes an object that passes `test`, as far as providers have said.
    fn any_changing(&self, _test: &dyn Fn(&Address) -> bool) -> bool {
        false
    }
}
