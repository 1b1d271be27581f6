//! The outputs of another root module's state, as `terraform_remote_state` reads them.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Failure, open};
use crate::model::Str;
use crate::state::input::{Format, Text};
use crate::state::{Output, Schemas, State};
use crate::system::{Network, Settings};

pub async fn read_outputs(
    kind: &str,
    settings: Settings<'_>,
    workspace: &str,
    network: &Arc<Network>,
) -> Result<BTreeMap<Str, Output>, String> {
    let unreadable = |failure: Failure| {
        let (Failure::Final(reason) | Failure::Beyond(reason)) = failure;
        format!("cannot read the {kind} backend: {reason}")
    };

    let backend = open(kind, settings, network).await.map_err(unreadable)?;
    let place = backend.place(workspace);
    let stored = backend.read(workspace).await.map_err(unreadable)?;
    let Some(bytes) = stored.filter(|bytes| !bytes.is_empty()) else {
        return Err(format!("there is no state at {place}"));
    };

    let text = Text::decode(&bytes, place, Format::State).map_err(|error| error.summary)?;
    if text.is_encrypted() {
        return Err(format!("the state {} is encrypted by OpenTofu", text.name));
    }

    let state = Schemas::read(None).and_then(|schemas| State::parse(&text, &schemas));
    Ok(state.map_err(|error| error.summary)?.outputs)
}
