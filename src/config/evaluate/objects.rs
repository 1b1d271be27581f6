//! What an evaluation takes from outside the configuration.

use std::path::PathBuf;

use crate::model::{
    Address, DynamicTypes, Path, ProviderSource, ResourceName, Schema, Typed, Value,
};

/// An object that references can read.
pub struct Known<'a> {
    pub value: Value,
    pub sensitive: Vec<Path>,
    pub schema: Option<&'a Schema>,
    pub types: DynamicTypes,
    /// From a plan, so that edits of the configuration are already in it.
    pub planned: bool,
}

pub trait Objects {
    fn get(&self, address: &Address) -> Option<Known<'_>>;

    fn providers(&self) -> Option<&dyn Providers> {
        None
    }
}

/// The installed providers.
pub trait Providers {
    fn schema(&self, provider: &ProviderSource, resource: &ResourceName) -> Option<&Schema>;

    /// `None` if the provider is not run.
    fn call(
        &self,
        provider: &ProviderSource,
        function: &str,
        args: Vec<Typed>,
    ) -> Option<Result<Typed, CallError>>;

    /// Where the file is that a data source would have written at `path`.
    fn stand_in(&self, path: &std::path::Path) -> Option<PathBuf>;
}

#[derive(Clone)]
pub enum CallError {
    /// The function does not take these arguments. Its own words are left out, since they quote them.
    Rejected,
    /// It could not be asked.
    Unavailable(String),
}
