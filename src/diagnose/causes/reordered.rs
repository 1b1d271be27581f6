use super::{Definition, NONE};
use crate::diagnose::naming::Words;
use crate::diagnose::{Behaviour, Comparison, Difference, Finding, Remedy, Verdict, texts};
use crate::model::Value;

pub static DEFINITION: Definition = Definition {
    manual: "The service returns the same elements in another order, and order means nothing here. \
        It takes a rule, or a state that shows that the service undid the applied order. A name that is that of a set, \
        a priority in each element or a sorted live list only raises the suspicion. Name servers, rules, steps and \
        arguments keep their order's meaning. The fix is to write the service's order.",
    explain,
    suspect: |difference| {
        difference
            .is_permutation()
            .then_some("the service returns these in its own order")
    },
    caution: Some("Check that it means the same."),
    ..NONE
};

/// Words of lists in which the first wins, or runs first.
const SEQUENCES: &str = "dns server nameserver resolver forwarder order* priorit* preference preferred precedence \
    fallback failover sequence chain rule step stage phase pipeline command arg argument entrypoint cmd behavior \
    behaviour handler layer middleware route path search pool origin backend cipher* init container interface nic \
    disk column field key partition sort cluster* index transform* processor filter value override strategy statement \
    action line script";

/// Last words of lists that are sets in all but their type.
const SETS: &str = "tag label scope id arn cidr range zone region location member user group principal identity \
    permission privilege role policy domain san email address ip port protocol method header event category type \
    capability feature grant entity audience uri url variable env setting flag";

fn explain(comparison: &Comparison, difference: &Difference) -> Option<Finding> {
    let rule = |behaviour: Behaviour| {
        comparison.rule_for(difference, |rule| {
            rule.behaviour == behaviour && rule.names(&difference.path)
        })
    };

    if !difference.is_permutation()
        || rule(Behaviour::Ordered).is_some()
        || comparison.edited_since(difference).is_some()
    {
        return None;
    }

    let rule = rule(Behaviour::Unordered);
    let name = Words::at(&difference.path);
    let live = difference.live.as_ref()?.items();
    let has_rank = |item: &Value| {
        item.entries().any(|(name, rank)| {
            Words::of(name).ends_in("priority precedence")
                && matches!(rank, Value::Number(_))
                && !rank.is_blank()
        })
    };

    // The first rule that matches decides, and `$(NAME)` reads an earlier variable.
    let is_positional = |item: &Value| {
        texts(item).iter().any(|text| {
            text.contains("$(")
                || ["allow", "deny"]
                    .iter()
                    .any(|word| text.eq_ignore_ascii_case(word))
        })
    };

    let is_sequence = name.ends_in(SEQUENCES)
        || name.has("dns order* priorit* prefer* fallback failover search cipher* interface termination acl")
        || live.iter().any(is_positional);

    let evidence = match () {
        () if rule.is_some() => "The configured and live lists have the same elements.",
        () if live.iter().all(has_rank) => {
            "Each element has a priority of its own, so its position means nothing."
        }
        () if is_sequence => return None,
        () if difference.was_applied() => {
            "The state has the configured order, so it was applied and then changed."
        }
        () if name.ends_in(SETS) => {
            "The elements are the same, and the attribute's name is that of a set."
        }
        () if live.len() > 2 && live.is_sorted() => "Live is the configured list, sorted.",
        () => return None,
    };

    let summary = "The service returns these elements in its own order.";
    Some(
        Finding::by(rule, difference, Verdict::Perpetual, summary)
            .because(evidence)
            .only_suspected_if(rule.is_none() && !difference.was_applied())
            .remedied_by(Remedy::WriteLive),
    )
}
