//! Audits one root module twice: with the locked release of a provider, and with another.

mod comparison;

use std::sync::Arc;

pub use self::comparison::{Fate, Sides};
use super::inputs::Inputs;
use super::{Applied, Audit, Options, Progress, Run, Watch};
use crate::live::{Release, ReleaseSpec};
use crate::model::Diagnostic;

pub struct UpgradeRequest {
    pub spec: ReleaseSpec,
    /// Terraform may be run to fetch a version that is not installed.
    pub may_fetch: bool,
}

pub struct Upgrade {
    pub locked: Audit,
    pub(super) tried: Audit,
    pub(super) release: Release,
}

impl Upgrade {
    /// Both audits start from one reading of the configuration and the state.
    pub fn new(
        run: &Arc<Run>,
        options: &Options,
        request: &UpgradeRequest,
        watch: Watch,
    ) -> Result<Self, Diagnostic> {
        if !options.sources().providers {
            let error = Diagnostic::error("--try-provider needs to run the providers");
            return Err(error.help("leave --live out, or pass --live provider"));
        }

        (watch.progress)(Progress::Loading);
        let (inputs, config) = Inputs::load(run, options)?;
        let release = inputs.find_release(&request.spec, request.may_fetch)?;
        let other_inputs = inputs.with_release(&release, options)?;

        // What another release plans says nothing of this directory's past, and must not be recorded as a part of it.
        let unrecorded = Options {
            has_history: false,
            applied: Applied::Unsaid,
            ..options.clone()
        };

        Ok(Self {
            locked: Audit::of_inputs(inputs, config.duplicate(), options, watch)?,
            tried: Audit::of_inputs(other_inputs, config, &unrecorded, watch)?,
            release,
        })
    }
}
