use super::{Definition, NONE};
use crate::diagnose::equivalence::version;
use crate::diagnose::naming::Words;
use crate::diagnose::neighbours::{declares_element, declares_entry, declares_value, texts};
use crate::diagnose::rules::matches_any;
use crate::diagnose::{Behaviour, Comparison, Difference, Finding, Remedy, Verdict};
use crate::model::{Step, Value, text};
use crate::state::Stored;

pub static DEFINITION: Definition = Definition {
    manual: "Another resource in the state, or an autoscaler, sets it too. \
        The other resource must name this object by its id, ARN, link or name, and hold what the apply would remove or \
        overwrite. An autoscaler must name it or be switched on within it, and the live value must lie within its \
        bounds. The fix is to leave one owner.",
    explain: |comparison, difference| {
        by_resource(comparison, difference).or_else(|| by_automation(comparison, difference))
    },
    ..NONE
};

const AMOUNTS: &str =
    "count capacity replica size instance node worker unit storage throughput gb mb vcpu";

fn by_resource(comparison: &Comparison, difference: &Difference) -> Option<Finding> {
    let subject = comparison.subject;
    let path = &difference.path;
    let live = difference.live.as_ref()?;
    let is_removal = difference.planned.as_ref().is_none_or(Value::is_blank);
    let others = comparison.neighbours();
    let owner = |declares: &dyn Fn(&Stored) -> bool| {
        others
            .iter()
            .find(|other| declares(other))
            .map(|other| &other.address)
    };

    let of_element =
        |element: &Value| owner(&|other| declares_element(other, subject, path, element));
    let of_entry = |key: &str, value: &Value| owner(&|other| declares_entry(other, key, value));
    let of_value =
        || owner(&|other| declares_value(other, subject, path, live)).map(|owner| vec![owner]);
    let mut owners: Vec<_> = match (path.steps().last()?, live) {
        (Step::Index(_), _) if is_removal => of_element(live).map(|owner| vec![owner]),
        (Step::Key(key), _) => of_entry(key, live)
            .map(|owner| vec![owner])
            .or_else(of_value),
        (_, Value::Array(elements)) if is_removal => elements.iter().map(of_element).collect(),
        (_, Value::Object(entries)) if is_removal => entries
            .iter()
            .map(|(key, value)| of_entry(key, value))
            .collect(),
        _ => of_value(),
    }?;

    owners.dedup();
    let summary = format!(
        "{} also sets this, and the two undo each other.",
        text::join(owners.first(), "")
    );

    let finding = Finding::new(difference, Verdict::Perpetual, summary).because(format!(
        "{} names this object, and holds what the apply would take away.",
        text::join(&owners, ", ")
    ));

    (!owners.is_empty())
        .then(|| finding.remedied_by(Remedy::Absorb(owners.into_iter().cloned().collect())))
}

/// Whether `live` lies within the least minimum and the greatest maximum that `holder` has, at any depth.
fn is_within_bounds(holder: &Value, live: &Value, word: Option<&str>) -> bool {
    fn gather(value: &Value, wanted: &str, word: Option<&str>, found: &mut Vec<i64>) {
        value
            .items()
            .iter()
            .for_each(|item| gather(item, wanted, word, found));

        for (name, member) in value.entries() {
            let name = Words::of(name);
            let is_bound = name.has(wanted)
                && word.map_or_else(
                    || name.has(AMOUNTS) || name.ends_in(wanted),
                    |word| name.has(word),
                );

            found.extend(
                member
                    .scalar_text()
                    .filter(|_| is_bound)
                    .and_then(|text| text.parse::<i64>().ok()),
            );

            gather(member, wanted, word, found);
        }
    }

    let Some(live) = live.scalar_text().and_then(|text| text.parse::<i64>().ok()) else {
        return true;
    };

    let [least, most] = ["min minimum", "max maximum limit"].map(|wanted| {
        let mut found = Vec::new();
        gather(holder, wanted, word, &mut found);
        found
    });

    least.iter().min().is_none_or(|least| live >= *least)
        && most
            .iter()
            .max()
            .is_none_or(|most| *most == 0 || live <= *most)
}

/// A switch or block beside the attribute that turns scaling on. Where it is about storage, the value only grows.
fn own_switch(difference: &Difference) -> Option<(&str, bool)> {
    let is_storage = |words: &Words| words.has("disk storage");
    let siblings = difference.siblings.live.as_ref()?.entries();
    let mut switches = siblings.filter(|(name, value)| {
        let words = Words::of(name);
        let is_off = value.is_blank()
            || value
                .items()
                .iter()
                .any(|block| block.get("enabled") == Some(&Value::Bool(false)));

        let is_switch = words.has("autoscal* autoresize autogrow")
            || (words.has("auto automatic") && words.has("scal* grow* resize increase"));
        let grows = is_storage(&words) || words.has("grow* autogrow");
        is_switch
            && !is_off
            && value.as_str().is_none()
            && grows == is_storage(&Words::along(&difference.path))
    });

    switches
        .next()
        .map(|(name, _)| (&**name, is_storage(&Words::along(&difference.path))))
}

fn by_automation(comparison: &Comparison, difference: &Difference) -> Option<Finding> {
    let path = &difference.path;
    let live = difference.live.as_ref()?;
    let planned = difference.planned.as_ref()?.scalar_text()?;
    let name = Words::at(path);
    let rule = comparison.rule_for(difference, |rule| {
        matches!(rule.behaviour, Behaviour::Adjusted { .. })
    });

    let is_amount = matches!(live, Value::Number(_))
        && name.ends_in(AMOUNTS)
        && !name.has("min minimum max maximum limit");

    // A table has one autoscaler for its reads and another for its writes.
    let direction = ["read", "write"].into_iter().find(|word| name.has(word));
    let scaler = |is_of_type: &dyn Fn(&str) -> bool| {
        let is_for_this = |other: &Stored| {
            direction.is_none_or(|word| {
                texts(&other.attributes)
                    .iter()
                    .any(|text| Words::of(text).has(word))
            })
        };

        comparison
            .neighbours()
            .iter()
            .map(|other| &**other)
            .find(|other| is_of_type(other.address.type_name()) && is_for_this(other))
    };

    let named = |other: &Stored| {
        (
            format!("{} scales this object.", other.address),
            other.attributes.clone(),
        )
    };

    let beside = difference.siblings.live.clone().unwrap_or_default();
    let ((evidence, bounds), grows) = match rule.map(|rule| &rule.behaviour) {
        Some(Behaviour::Adjusted { by, grows }) if by.is_empty() => (
            ("The automation is switched on.".into(), beside.clone()),
            *grows,
        ),
        Some(Behaviour::Adjusted { by, grows }) => {
            (named(scaler(&|kind| matches_any(by, kind))?), *grows)
        }
        _ if !is_amount => return None,
        _ => match own_switch(difference) {
            Some((switch, grows)) => ((format!("{switch} is switched on."), beside.clone()), grows),
            None => (
                named(scaler(&|kind| {
                    Words::of(kind).has("autoscal* appautoscaling scaler")
                        && !kind.ends_with("_group")
                })?),
                false,
            ),
        },
    };

    // Growth cannot be undone. Other scaling is, by each apply, so there a state that lacks the configured value is an edit.
    let has_moved = match grows {
        true => {
            version(&live.scalar_text()?) > version(&planned)
                && comparison.edited_since(difference).is_none()
        }
        false => {
            difference.was_applied()
                && is_within_bounds(&bounds, live, None)
                && is_within_bounds(&beside, live, name.telling().last().as_deref())
        }
    };

    let finding = Finding::by(
        rule,
        difference,
        Verdict::Perpetual,
        "An autoscaler also sets this, and each apply undoes its work.",
    );

    has_moved.then(|| Finding {
        is_doubtful: true,
        ..finding
            .because(evidence)
            .because("A change by hand within its bounds would look the same.")
            .only_suspected_if(rule.is_none() && !difference.drifted)
    })
}
