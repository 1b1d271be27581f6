//! Holds a finding against Kubernetes' record of who set the live value.
//!
//! Three values look the same after an autoscaler's work and after `kubectl scale`. The record tells them apart.

use super::field_owners::{Field, fields_at};
use super::judgement::supported;
use super::manager_roles::Role;
use super::{Cause, Comparison, Difference, Finding, Verdict};
use crate::live::Manager;
use crate::model::{Step, Value, text};

const BY_HAND: &str = "It was set by hand, outside Terraform, and the plan overwrites that.";
const BY_FORMER_AUTOSCALER: &str =
    "It was set by an autoscaler that no longer targets this object, and the plan overwrites that.";

/// A manager of some part of a difference.
struct Setter<'a> {
    manager: &'a Manager,
    role: Role,
}

/// `judged` with what the record adds to it, or the finding that the record puts in its place.
pub fn by_setter(comparison: &Comparison, mut judged: Finding) -> Finding {
    let subject = comparison.subject;
    let (Some(record), Some(live)) = (&subject.reading.direct.managers, subject.live_values())
    else {
        return judged;
    };

    let is_from_outside = is_from_outside(comparison, &judged.difference);
    let managers = match &**record {
        Ok(managers) => managers,
        Err(reason) if is_from_outside => {
            return judged.because(format!("Who set it was not checked: {reason}."));
        }
        Err(_) => return judged,
    };

    let fields = fields_at(managers, live, judged.path());
    let mut setters = setters_of(&fields, managers.has_autoscaler);

    // A value that the plan does not know differs no matter who wrote the live one.
    let may_decide = is_from_outside && !judged.difference.is_partly_unknown();
    let is_set_by = |role: Role| setters.iter().any(|setter| setter.role == role);

    if may_decide && is_set_by(Role::ByHand) {
        judged = in_place_of(&judged, Verdict::Drift, BY_HAND);
    } else if may_decide && is_set_by(Role::FormerAutoscaler) {
        judged = in_place_of(&judged, Verdict::Drift, BY_FORMER_AUTOSCALER);
    } else if let Some(controller) = sole_controller(&fields, &setters) {
        judged = with_controller(comparison, judged, controller, may_decide);
    }

    // That Terraform wrote the value which an edit replaces goes without saying.
    setters.retain(|setter| is_from_outside || setter.role != Role::Terraform);
    judged.note(setters.iter().map(Setter::evidence));
    judged
}

/// Whether live has moved, or has what the configuration never asked for. Anything else may be an edit.
fn is_from_outside(comparison: &Comparison, difference: &Difference) -> bool {
    difference.drifted || (is_addition(difference) && comparison.edited_since(difference).is_none())
}

/// Zero and false count as values, since a manifest can ask for them.
fn is_addition(difference: &Difference) -> bool {
    let is_nothing = |side: &Option<Value>| match side {
        Some(Value::Bool(_) | Value::Number(_)) => false,
        _ => side.as_ref().is_none_or(Value::is_blank),
    };

    is_nothing(&difference.config) && is_nothing(&difference.planned) && difference.live.is_some()
}

fn setters_of<'a>(fields: &[Field<'a>], has_autoscaler: Option<bool>) -> Vec<Setter<'a>> {
    let mut setters: Vec<Setter> = Vec::new();
    for field in fields {
        for &manager in &field.owners {
            let role = Role::of(manager, &field.name, has_autoscaler);
            let is_listed =
                |other: &Setter| std::ptr::eq(other.manager, manager) && other.role == role;

            if !setters.iter().any(is_listed) {
                setters.push(Setter { manager, role });
            }
        }
    }

    setters
}

/// What the controller is, if controllers and nobody else set every part.
fn sole_controller(fields: &[Field], setters: &[Setter]) -> Option<&'static str> {
    if fields.iter().any(|field| field.owners.is_empty()) {
        return None;
    }

    let controller = |setter: &Setter| match setter.role {
        Role::Controller(what) => Some(what),
        _ => None,
    };

    let controllers: Option<Vec<_>> = setters.iter().map(controller).collect();
    controllers?.first().copied()
}

fn with_controller(
    comparison: &Comparison,
    mut judged: Finding,
    controller: &str,
    may_decide: bool,
) -> Finding {
    let difference = &judged.difference;
    let is_addition = is_addition(difference);
    let is_member = !matches!(difference.path.steps().last(), Some(Step::Attr(_)));
    let is_map = matches!(difference.live, Some(Value::Object(_)));

    let cause = if is_addition && (is_member || is_map) {
        Cause::ServerAdded
    } else {
        Cause::SharedOwnership
    };

    // Where the state lacks the configured value, that may be an edit which is yet to be applied.
    if !may_decide || !(is_addition || difference.was_applied()) {
        if let Some(undecided) = &mut judged.undecided {
            undecided.suspected.get_or_insert(cause);
        }
        return judged;
    }

    if judged.verdict.recurs() && !judged.is_doubtful {
        return judged;
    }

    let verdict = if judged.verdict.recurs() {
        judged.verdict
    } else {
        Verdict::Perpetual
    };
    let summary = format!("It is set by {controller}, and each apply undoes that.");
    let finding = Finding {
        cause: Some(cause),
        rule: judged.rule.clone().filter(|_| judged.is_caused_by(cause)),
        // The record outlasts a controller that was removed or switched off.
        is_doubtful: true,
        ..in_place_of(&judged, verdict, summary)
    };

    supported(comparison.subject, finding)
}

/// Keeps what is true of the difference whatever its verdict.
fn in_place_of(judged: &Finding, verdict: Verdict, summary: impl Into<String>) -> Finding {
    Finding {
        places: judged.places.clone(),
        replaces: judged.replaces,
        ..Finding::new(&judged.difference, verdict, summary)
    }
}

impl Setter<'_> {
    fn evidence(&self) -> String {
        let manager = self.manager;
        let name = text::printable(&manager.name);

        let route = match &manager.subresource {
            Some(subresource) => {
                format!(" through the {} subresource", text::printable(subresource))
            }
            None => String::new(),
        };

        let when = match &manager.time {
            Some(time) => format!("It last wrote to the object at {}.", text::printable(time)),
            None => "No time is recorded.".into(),
        };

        format!("Kubernetes records that \"{name}\" set it{route}. {when}")
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use serde_json::{Value as Json, json};

    use crate::diagnose::Cause::{ServerAdded, SharedOwnership};
    use crate::diagnose::causes::sample::Sample;
    use crate::diagnose::{Finding, Verdict, diagnose};
    use crate::live::{Layout, Manager, Managers};

    const TIME: &str = "2026-01-02T03:04:05Z";
    const CONTROLLERS: &str = "kube-controller-manager";

    fn entry(manager: &str, subresource: Option<&str>, fields: Json) -> Json {
        json!({"manager": manager, "subresource": subresource, "time": TIME, "fieldsV1": fields})
    }

    fn scaler(manager: &str, subresource: Option<&str>) -> Json {
        entry(manager, subresource, json!({"f:spec": {"f:replicas": {}}}))
    }

    fn autoscaler() -> Json {
        scaler(CONTROLLERS, Some("scale"))
    }

    fn recorded(sample: Sample, entries: &[Json]) -> Sample {
        recorded_with(sample, entries, None)
    }

    fn recorded_with(sample: Sample, entries: &[Json], has_autoscaler: Option<bool>) -> Sample {
        let entries = entries
            .iter()
            .map(|entry| Manager::from_entry(&entry.clone().into()));
        let managers = Managers {
            layout: Layout::Blocks,
            entries: entries.collect(),
            has_autoscaler,
        };

        sample.with(|subject| subject.reading.direct.managers = Some(Arc::new(Ok(managers))))
    }

    fn replicas(count: u32) -> Json {
        json!({"id": "d-1", "spec": [{"replicas": count, "paused": null}]})
    }

    fn scaled() -> Sample {
        Sample::applied(replicas(2), replicas(4))
    }

    fn scaled_beside_autoscaler() -> Sample {
        scaled().beside(
            "x_autoscaler",
            json!({"target": "d-1", "min_replicas": 2, "max_replicas": 6}),
        )
    }

    fn only_finding(sample: Sample) -> Finding {
        let mut findings = Vec::new();
        sample.with(|subject| findings = diagnose(subject).findings);

        assert_eq!(findings.len(), 1);
        findings.remove(0)
    }

    #[track_caller]
    fn assert_decided_drift(sample: Sample) {
        let finding = only_finding(sample);
        assert_eq!((finding.verdict, finding.cause), (Verdict::Drift, None));
        assert!(finding.undecided.is_none());
    }

    #[test]
    fn an_autoscaler_need_not_be_in_the_state() {
        scaled().is_real_change();
        recorded(scaled(), &[autoscaler()]).is_perpetual(SharedOwnership);
        recorded(scaled(), &[scaler("keda", Some("scale"))]).is_perpetual(SharedOwnership);
    }

    #[test]
    fn a_deleted_autoscaler_has_left_drift() {
        recorded_with(scaled(), &[autoscaler()], Some(true)).is_perpetual(SharedOwnership);
        assert_decided_drift(recorded_with(scaled(), &[autoscaler()], Some(false)));
    }

    #[test]
    fn a_persons_tool_is_drift_even_within_an_autoscalers_bounds() {
        scaled_beside_autoscaler().is_perpetual(SharedOwnership);

        for by_hand in [
            scaler("kubectl", Some("scale")),
            scaler("kubectl-edit", None),
            scaler("k9s", None),
        ] {
            assert_decided_drift(recorded(scaled_beside_autoscaler(), &[by_hand]));
        }
    }

    #[test]
    fn an_unknown_manager_decides_nothing() {
        for unknown in [
            scaler("Go-http-client", Some("scale")),
            scaler("kube-controller-manager-2", Some("scale")),
            scaler(CONTROLLERS, None),
            scaler("cainjector", None),
        ] {
            let entries = [unknown];
            assert!(
                only_finding(recorded(scaled(), &entries))
                    .undecided
                    .is_some()
            );
            recorded(scaled_beside_autoscaler(), &entries).is_perpetual(SharedOwnership);
        }
    }

    #[test]
    fn a_controller_must_be_the_only_owner() {
        recorded(scaled(), &[autoscaler(), scaler("helm", None)]).is_real_change();
        assert_decided_drift(recorded(scaled(), &[autoscaler(), scaler("kubectl", None)]));
    }

    #[test]
    fn the_owner_of_another_field_says_nothing() {
        let pauser = entry("kubectl-rollout", None, json!({"f:spec": {"f:paused": {}}}));
        recorded(scaled(), &[pauser, autoscaler()]).is_perpetual(SharedOwnership);
    }

    #[test]
    fn an_edit_to_a_controllers_field_stays_real() {
        let edited = || Sample::refreshed(replicas(5), replicas(4));
        recorded(edited(), &[autoscaler()]).only_suspects(SharedOwnership);
        recorded(Sample::refreshed(replicas(0), replicas(4)), &[autoscaler()]).is_real_change();
        recorded(
            Sample::new(replicas(2), replicas(4), replicas(5)),
            &[autoscaler()],
        )
        .is_real_change();

        let imported = only_finding(recorded(edited(), &[scaler("kubectl-create", None)]));
        assert_eq!(imported.verdict, Verdict::Pending);
    }

    fn with_keys(planned: Json, live: Json, owners: &[(&str, &str)]) -> Sample {
        let owning = |(manager, key): &(&str, &str)| {
            entry(manager, None, json!({"f:data": {format!("f:{key}"): {}}}))
        };
        let entries: Vec<Json> = owners.iter().map(owning).collect();

        recorded(
            Sample::refreshed(json!({"data": planned}), json!({"data": live})),
            &entries,
        )
    }

    #[test]
    fn a_key_is_added_by_a_controller_or_by_hand() {
        let added_by = |manager| {
            with_keys(
                json!({"a": "1"}),
                json!({"a": "1", "token": "t"}),
                &[(manager, "token")],
            )
        };

        added_by(CONTROLLERS).is_perpetual(ServerAdded);
        assert_decided_drift(added_by("kubectl-patch"));
        assert_eq!(
            only_finding(added_by("HashiCorp")).verdict,
            Verdict::Pending
        );

        let once_configured =
            added_by(CONTROLLERS).once_configured(json!({"data": {"a": "1", "token": "t"}}));
        once_configured.is_real_change();
    }

    #[test]
    fn a_whole_map_is_noise_only_if_every_key_is() {
        let added = |owners: &[(&str, &str)]| {
            with_keys(json!({}), json!({"token": "t", "namespace": "n"}), owners)
        };

        added(&[(CONTROLLERS, "token"), (CONTROLLERS, "namespace")]).is_perpetual(ServerAdded);
        added(&[(CONTROLLERS, "token")]).is_real_change();
        assert_decided_drift(added(&[
            (CONTROLLERS, "token"),
            ("kubectl-edit", "namespace"),
        ]));
    }

    #[test]
    fn the_evidence_names_the_manager_as_text_and_the_time() {
        let finding = only_finding(recorded(scaled(), &[scaler("a\x1b[2J\u{202e}\nb", None)]));
        let line = finding.evidence.last().unwrap();

        assert!(
            line.contains(r#""a\u001b[2J\u202e\nb""#) && line.contains(TIME),
            "{line}"
        );
    }

    #[test]
    fn a_record_that_was_not_read_costs_only_the_evidence() {
        let failure = Some(Arc::new(Err("it was denied".into())));
        let sample =
            scaled_beside_autoscaler().with(|subject| subject.reading.direct.managers = failure);
        let finding = only_finding(sample);

        assert_eq!(finding.cause, Some(SharedOwnership));
        assert!(finding.evidence.last().unwrap().contains("it was denied"));
    }
}
