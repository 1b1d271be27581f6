//! The values that Terraform read while it made a plan.

use std::sync::Arc;

use async_trait::async_trait;

use super::{Fetcher, Live, Reading, Request};
use crate::state::Plan;

pub struct Refreshed(pub Arc<Plan>);

#[async_trait]
impl Fetcher for Refreshed {
    /// A plan's prior state also holds what `-target` left out, unrefreshed. Only a change shows that it was read.
    fn covers(&self, request: &Request) -> bool {
        let plan = &self.0;
        let refresh_only = plan.changes.is_empty() && !plan.errored;
        plan.refreshed.contains_key(&request.address)
            && (refresh_only || plan.changes.contains_key(&request.address))
    }

    async fn fetch(&self, request: &Request) -> Result<Reading, String> {
        Ok(self
            .0
            .refreshed
            .get(&request.address)
            .cloned()
            .flatten()
            .map_or(Live::Gone, Live::Read)
            .into())
    }
}
