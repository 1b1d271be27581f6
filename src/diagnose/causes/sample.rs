//! One object for a unit test: its values in, its findings out.

use std::sync::Arc;

use serde_json::{Value as Json, json};

use crate::config::samples::load;
use crate::config::{Evaluator, Instance, Known, Objects};
use crate::diagnose::{
    Attestation, Cause, Configured, Context, Earlier, Finding, Neighbours, Planned, Projects,
    ResourceType, Subject, Verdict, diagnose,
};
use crate::live::Live;
use crate::model::{Action, Address, ProviderSource, Value};
use crate::state::{Change, Stored};

/// An `x_thing` with a plan and no schema.
pub struct Sample(Subject);

/// What a test sees of a finding.
#[derive(Debug, PartialEq)]
struct Outcome {
    verdict: Verdict,
    cause: Option<Cause>,
    suspected: Option<Cause>,
}

impl Sample {
    /// It is configured as it is planned.
    pub fn new(state: Json, live: Json, planned: Json) -> Self {
        let mut arguments = planned.clone();
        arguments
            .as_object_mut()
            .unwrap()
            .retain(|name, value| name != "id" && !value.is_null());

        let instance = instance("x_thing", arguments);
        let action = if planned == live {
            Action::NoOp
        } else {
            Action::Update
        };
        let change = Change::new(action, ProviderSource::new("x"), planned.into());

        Self(Subject {
            address: instance.address.clone(),
            stored: Some(stored(&instance, state)),
            config: Configured::Present(Arc::new(instance)),
            is_imported_or_forgotten: false,
            reading: Live::Read(live.into()).into(),
            plan: Planned {
                change: Some(Arc::new(change)),
                ..Planned::default()
            },
            kind: ResourceType::default(),
            context: Context::default(),
        })
    }

    /// The state holds what is planned, as it does after an apply.
    pub fn applied(planned: Json, live: Json) -> Self {
        Self::new(planned.clone(), live, planned)
    }

    /// The state holds what is live, as it does after a refresh, or before an edit is applied.
    pub fn refreshed(planned: Json, live: Json) -> Self {
        Self::new(live.clone(), live, planned)
    }

    /// Gives the block other arguments than the planned ones, in Terraform's JSON syntax.
    pub fn configured(mut self, arguments: Json) -> Self {
        self.0.config = Configured::Present(Arc::new(instance("x_thing", arguments)));
        self
    }

    /// Adds a rule about `path`. `behaviour` is TOML.
    pub fn with_rule(mut self, path: &str, behaviour: &str) -> Self {
        let rule = format!(
            "id = 'r'\nproviders = ['x']\ntypes = ['x_thing']\npaths = ['{path}']\n\
             summary = 'It is so.'\nsource = ''\nbehaviour = {behaviour}"
        );

        self.0
            .kind
            .rules
            .push(Arc::new(toml::from_str(&rule).unwrap()));
        self
    }

    /// Puts one other object in the state.
    pub fn beside(mut self, type_name: &str, attributes: Json) -> Self {
        let other = stored(&instance(type_name, json!({})), attributes);
        self.0.context.projects = Arc::new(Projects::among([&other.attributes].into_iter()));

        let objects = self.0.stored.clone().into_iter().chain([other]);
        self.0.context.neighbours = Arc::new(Neighbours::new(objects, Vec::new()));
        self
    }

    /// Adds a commit in which the block had these arguments.
    pub fn once_configured(mut self, arguments: Json) -> Self {
        let earlier = Earlier {
            commit: "abc1234".into(),
            value: arguments.into(),
        };
        Arc::make_mut(&mut self.0.context.history)
            .configured
            .push(earlier);
        self
    }

    /// Every difference is known to have survived an apply.
    pub fn verified(mut self) -> Self {
        let findings = diagnose(&self.0).findings;
        let paths = findings.iter().map(|finding| finding.path().clone());

        let history = Arc::make_mut(&mut self.0.context.history);
        history.survived = paths.map(|path| (path, Attestation::Audits)).collect();
        self
    }

    /// For evidence that few tests need.
    pub fn with(mut self, change: impl FnOnce(&mut Subject)) -> Self {
        change(&mut self.0);
        self
    }

    fn outcomes(&self) -> Vec<Outcome> {
        let outcome = |finding: &Finding| Outcome {
            verdict: finding.verdict,
            cause: finding.cause,
            suspected: finding
                .undecided
                .as_ref()
                .and_then(|undecided| undecided.suspected),
        };

        diagnose(&self.0).findings.iter().map(outcome).collect()
    }

    pub fn verdicts(&self) -> Vec<Verdict> {
        let outcomes = self.outcomes().into_iter();
        outcomes.map(|outcome| outcome.verdict).collect()
    }

    #[track_caller]
    pub fn is(&self, verdict: Verdict, cause: Cause) {
        let expected = Outcome {
            verdict,
            cause: Some(cause),
            suspected: None,
        };
        assert_eq!(self.outcomes(), [expected]);
    }

    #[track_caller]
    pub fn is_perpetual(&self, cause: Cause) {
        self.is(Verdict::Perpetual, cause);
    }

    /// It stays a real change, and `cause` is named as the suspect.
    #[track_caller]
    pub fn only_suspects(&self, cause: Cause) {
        self.is_real_change();
        assert_eq!(self.outcomes()[0].suspected, Some(cause));
    }

    #[track_caller]
    pub fn is_real_change(&self) {
        let outcomes = self.outcomes();
        let is_real =
            |outcome: &Outcome| outcome.verdict.is_real_change() && outcome.cause.is_none();
        assert!(
            !outcomes.is_empty() && outcomes.iter().all(is_real),
            "{outcomes:?}"
        );
    }

    #[track_caller]
    pub fn has_no_finding(&self) {
        assert_eq!(self.outcomes(), []);
    }
}

struct NoObjects;

impl Objects for NoObjects {
    fn get(&self, _: &Address) -> Option<Known<'_>> {
        None
    }
}

pub fn instance(type_name: &str, arguments: Json) -> Instance {
    let file = json!({"resource": {type_name: {"a": arguments}}}).to_string();
    let (_dir, config) = load(&[("main.tf.json", &file)]);
    Evaluator::new(&config, &NoObjects)
        .run()
        .instances
        .remove(0)
}

fn stored(instance: &Instance, attributes: Json) -> Arc<Stored> {
    Arc::new(Stored {
        address: instance.address.clone(),
        provider: ProviderSource::new("x"),
        provider_alias: None,
        provider_in_module: false,
        attributes: Value::from(attributes),
        sensitive: Vec::new(),
        tainted: false,
        wire: Default::default(),
    })
}
