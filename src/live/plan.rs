//! The values that Terraform read while it made a plan.

use std::sync::Arc;

use async_trait::async_trait;

use super::{Fetcher, Live, Reading, Request};
use crate::state::Plan;

pub struct Refreshed(pub Arc<Plan>);

#[async_trait]
impl Fetcher for Refreshed {
    fn covers(&self, request: &Request) -> bool {
        self.0.has_read(&request.address)
    }

    async fn fetch(&self, request: &Request) -> Result<Reading, String> {
        let live = match self.0.refreshed.get(&request.address) {
            Some(Some(attributes)) => Live::Read(attributes.clone()),
            _ => Live::Gone,
        };

        Ok(live.into())
    }
}
