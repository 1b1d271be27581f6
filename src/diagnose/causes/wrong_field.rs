use std::sync::Arc;

use super::{Definition, NONE};
use crate::diagnose::naming::Words;
use crate::diagnose::vocabulary::VOCABULARY;
use crate::diagnose::{
    Behaviour, Comparison, Difference, Finding, Relocation, Remedy, Rule, Side, Verdict,
};
use crate::model::{Path, Step, Str, Value};

pub static DEFINITION: Definition = Definition {
    manual: "The service wants this setting in another attribute. \
        Either it takes the value and returns it under a sibling, which the state shows once it was applied. Or, by a \
        rule, it refuses the update; Terraform may then save the value to the state all the same, and the plan is empty \
        while the setting is not in force. The fix is to move it.",
    explain: |comparison, difference| {
        refused(comparison, difference).or_else(|| under_sibling(comparison, difference))
    },
    find_silent: |comparison| {
        comparison
            .subject
            .kind
            .rules
            .iter()
            .filter_map(|rule| not_in_force(comparison, rule))
            .collect()
    },
    ..NONE
};

fn relocation(rule: &Rule) -> Option<&Arc<Relocation>> {
    if let Behaviour::BelongsIn(target) = &rule.behaviour {
        Some(target)
    } else {
        None
    }
}

fn refused(comparison: &Comparison, difference: &Difference) -> Option<Finding> {
    let (rule, target) = comparison
        .rules_for(difference)
        .find_map(|rule| Some((rule, relocation(rule)?)))?;

    let finding = Finding::by_rule(difference, Verdict::ApplyFails, rule)
        .remedied_by(Remedy::Relocate(target.clone()));
    let is_set = difference
        .planned
        .as_ref()
        .is_some_and(|planned| !planned.is_blank());

    is_set
        .then(|| finding.because("The apply would send it in the field that the service refuses."))
}

fn not_in_force(comparison: &Comparison, rule: &Arc<Rule>) -> Option<Finding> {
    let target = relocation(rule)?;
    let row = comparison.attribute(rule.paths.first()?.root()?);
    let wanted = target.translate(
        row.get(Side::Config)?
            .as_str()
            .filter(|value| !value.is_empty())?,
    );

    // A value that is configured in the right place is in force, or on its way there as a change of its own.
    let set_on = |side| {
        let in_document = || {
            comparison
                .attribute(target.document.as_ref()?)
                .get(side)?
                .as_document()
        };

        let map = comparison
            .attribute(&target.map)
            .get(side)
            .filter(|map| !map.is_blank())
            .cloned()
            .or_else(in_document)?;

        if matches!(map, Value::Unknown(_)) {
            Some(map)
        } else {
            map.get(&target.key).cloned()
        }
    };

    let is_sent =
        !comparison.ignores(&Path::attr(&*target.map).child(Step::Key(target.key.as_str().into())));
    let reported = comparison
        .subject
        .reading
        .direct
        .in_force
        .get(&target.map)
        .and_then(|map| map.get(&target.key));

    let in_force = set_on(Side::Config)
        .filter(|_| is_sent)
        .or(reported.cloned())
        .or_else(|| set_on(Side::Live))
        .unwrap_or_else(|| target.otherwise.as_str().into());

    (in_force.as_str()? != wanted).then(|| {
        Finding::by_rule(&Difference::at(&row, row.get(Side::Live)), Verdict::Silent, rule)
            .because("No change is planned: a refused update leaves its value in the state, and the provider repeats that as live.")
            .because(match reported {
                Some(_) => format!("The service's own API says that {} is not {wanted}.", target.key),
                None => format!("{}.{} is not {wanted}, so the setting never reached the service.", target.map, target.key),
            })
            .remedied_by(Remedy::Relocate(target.clone()))
    })
}

/// Before it is applied, this looks just like an edit that moves the value.
fn under_sibling(comparison: &Comparison, difference: &Difference) -> Option<Finding> {
    let wanted = difference
        .planned
        .as_ref()
        .filter(|value| !value.is_blank() && !matches!(value, Value::Bool(_)))?;

    // A key of a map that has another name was renamed by someone.
    let (Step::Attr(name), siblings) = (difference.path.steps().last()?, &difference.siblings)
    else {
        return None;
    };

    let is_unset = |side: &Option<Value>, name: &str| {
        side.as_ref()
            .and_then(|object| object.get(name))
            .is_none_or(Value::is_blank)
    };

    is_unset(&siblings.live, name).then_some(())?;
    if !difference.was_applied() {
        return in_computed_sibling(comparison, difference, name);
    }

    let unused = || {
        let all = siblings.live.iter().flat_map(Value::entries);
        all.filter(|(other, _)| {
            is_unset(&siblings.planned, other) && is_unset(&siblings.state, other)
        })
    };

    let returned = unused().find(|(_, value)| *value == wanted);
    let returned = returned.map(|(other, _)| {
        (
            other,
            format!("live has it in {other}, which is not configured"),
        )
    });

    let (other, sign) = returned.or_else(|| {
        let target = &comparison
            .subject
            .context
            .neighbours
            .identified_by(wanted.as_str()?)?
            .address;

        let kind: Vec<String> = Words::of(target.type_name()).telling().collect();
        let fit = |name: &str| {
            Some(Words::of(name).telling().collect::<Vec<_>>())
                .filter(|words| kind.ends_with(words))
                .map_or(0, |words| words.len())
        };

        let (other, _) = unused()
            .filter(|(other, value)| value.is_blank() && fit(other) > fit(name).max(1))
            .max_by_key(|(other, _)| fit(other))?;

        Some((
            other,
            format!("the read blanks it, and it names {target}, which {other} is for"),
        ))
    })?;

    let finding = Finding::new(
        difference,
        Verdict::Perpetual,
        format!("The service keeps this value in {other}."),
    )
    .because(format!(
        "The state has it in {name}, so it was applied; {sign}."
    ));

    let folds = Some(difference.sibling_path(Step::Attr(other.clone())));
    Some(Finding {
        folds,
        ..finding.remedied_by(Remedy::Rename(other.clone()))
    })
}

/// An edit that moved the value would clear the sibling. One that stays, unconfigured, is where the service puts it.
fn in_computed_sibling(
    comparison: &Comparison,
    difference: &Difference,
    name: &str,
) -> Option<Finding> {
    let (words, siblings): (Vec<String>, _) =
        (Words::of(name).telling().collect(), &difference.siblings);
    let block = comparison.config.as_ref()?.at(&difference
        .config_path
        .prefix(difference.config_path.steps().len() - 1))?;

    let has_it = |(other, value): &(&Str, &Value)| {
        let stays = siblings
            .planned
            .as_ref()
            .and_then(|planned| planned.get(other))
            .is_some_and(|planned| !planned.is_blank());

        let is_settable = !comparison
            .subject
            .schema_at(&difference.sibling_path(Step::Attr((*other).clone())))
            .is_some_and(|s| s.read_only);

        let is_alike = !words.is_empty()
            && Words::of(other)
                .telling()
                .collect::<Vec<_>>()
                .ends_with(&words);

        let is_identifier = VOCABULARY.identifier.fits(&Words::of(other));
        difference.planned.as_ref() == Some(value)
            && block.get(other).is_none_or(Value::is_null)
            && stays
            && is_settable
            && is_alike
            && is_identifier
    };

    let (other, _) = siblings
        .live
        .as_ref()?
        .entries()
        .find(has_it)
        .filter(|_| comparison.edited_since(difference).is_none())?;

    let finding = Finding::new(
        difference,
        Verdict::Perpetual,
        format!("The service keeps this value in {other}."),
    )
    .because(format!(
        "{name} is read back blank, and {other}, which is not configured, already holds the value."
    ))
    .only_suspected_if(!difference.drifted);

    Some(finding.remedied_by(Remedy::Rename(other.clone())))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::diagnose::Cause::WrongField;
    use crate::diagnose::Verdict;
    use crate::diagnose::causes::sample::Sample;

    const BELONGS_IN: &str =
        "{ belongs-in = { map = 'm', key = 'k', values = { on = 'yes' }, otherwise = 'no' } }";

    #[test]
    fn an_applied_value_comes_back_under_a_sibling() {
        let planned = json!({"via": "n-1", "nat": null});
        let live = json!({"via": null, "nat": "n-1"});

        Sample::applied(planned.clone(), live.clone()).is_perpetual(WrongField);
        Sample::refreshed(planned, live).is_real_change();
    }

    #[test]
    fn a_blanked_id_names_an_object_that_a_sibling_is_for() {
        let naming = |type_name: &str| {
            Sample::applied(
                json!({"gateway_id": "n-1", "nat_gateway_id": ""}),
                json!({"gateway_id": "", "nat_gateway_id": ""}),
            )
            .beside(type_name, json!({"id": "n-1"}))
        };

        naming("x_nat_gateway").is_perpetual(WrongField);
        naming("x_internet_gateway").is_real_change();
    }

    #[test]
    fn a_computed_identifier_already_holds_the_value() {
        let held_in = |sibling: &str| {
            let side = |key: &str| json!({"key": key, sibling: "k-1"});
            Sample::new(side("k-0"), side(""), side("k-1")).configured(json!({"key": "k-1"}))
        };

        held_in("kms_key_id").is_perpetual(WrongField);
        held_in("kms_key_name").is_real_change();
    }

    #[test]
    fn a_rule_says_that_the_update_is_refused() {
        let setting = |value: &str| {
            Sample::refreshed(json!({"v": value}), json!({"v": "off"})).with_rule("v", BELONGS_IN)
        };

        setting("on").is(Verdict::ApplyFails, WrongField);
        setting("").is_real_change();
    }

    #[test]
    fn a_refused_value_in_the_state_is_not_in_force() {
        let stored = |map: serde_json::Value| {
            let side = json!({"v": "on", "m": map});
            Sample::applied(side.clone(), side).with_rule("v", BELONGS_IN)
        };

        stored(json!(null)).is(Verdict::Silent, WrongField);
        stored(json!({"k": "yes"})).has_no_finding();
    }
}
