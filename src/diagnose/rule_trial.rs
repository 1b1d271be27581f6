//! Runs a rule's example and its look-alike through the diagnosis.
//!
//! This shows that a rule does what it says, and spares a real change. It cannot show that the service behaves so.

use std::{fmt, iter};

use super::rule_example::Example;
use super::rule_subject::Scene;
use super::{Behaviour, Cause, Finding, Rule, Rules, Secrets, Subject, Verdict, diagnose};
use crate::model::{Value, text};

pub struct Trial<'a> {
    pub rule: &'a Rule,
    pub faults: Vec<Fault>,
}

#[derive(Debug, PartialEq)]
pub enum Fault {
    /// Neither the example nor its rule gives this member.
    Lacks(&'static str),
    /// The example does not get what the rule promises.
    Unmet {
        promised: String,
        found: String,
    },
    /// The example fares the same without the rule.
    Idle,
    LookalikeElsewhere,
    LookalikeNotReal {
        found: String,
    },
}

/// What a rule does for its example.
enum Promise<'a> {
    Decides(Verdict, Cause),
    Suspects(Cause),
    /// With no plan, there is nothing to report.
    Overlooks,
    /// Another order stays a real change.
    KeepsOrder,
    Hides,
    /// It has an edit for a finding of the cause with this id.
    Remedies(&'a str),
    /// A finding warns that the update is refused, and what would be perpetual fails the apply.
    Refuses,
}

impl<'a> Trial<'a> {
    /// The rule is tried among all `rules`, since another may get to its example or its look-alike first.
    pub fn of(rule: &'a Rule, rules: &Rules) -> Self {
        let example = rule.example.iter();
        let example = example.map(|example| try_example(rule, example, rules));

        let lookalike = rule.lookalike.iter().map(|own| {
            let example = rule.example.as_ref().unwrap_or(own);
            try_lookalike(rule, &own.in_setting_of(example), rules)
        });

        let faults = example.chain(lookalike).filter_map(Result::err).collect();
        Self { rule, faults }
    }

    /// Whether the rule has both an example and a look-alike.
    pub fn is_complete(&self) -> bool {
        self.rule.example.is_some() && self.rule.lookalike.is_some()
    }
}

impl<'a> Promise<'a> {
    fn of(rule: &'a Rule) -> Self {
        let cause = match &rule.behaviour {
            Behaviour::Secret => return Self::Hides,
            _ if rule.overlooked => return Self::Overlooks,
            Behaviour::Ordered => return Self::KeepsOrder,
            Behaviour::Remedies(cause) => return Self::Remedies(cause),
            Behaviour::UpdateRefused => return Self::Refuses,
            Behaviour::Aliases(_)
            | Behaviour::LowerCased
            | Behaviour::Recased
            | Behaviour::Respelled(_) => Cause::Normalized,
            Behaviour::Unordered => Cause::Reordered,
            Behaviour::FilledIn { .. } => Cause::ServerDefault,
            Behaviour::KeysAdded { .. } => Cause::ServerAdded,
            Behaviour::Mirrors(_) => Cause::DeprecatedAlias,
            Behaviour::BelongsIn(_) => Cause::WrongField,
            Behaviour::NotReturned => Cause::NotReturned,
            Behaviour::WriteIgnored => Cause::WriteIgnored,
            Behaviour::Adjusted { .. } => Cause::SharedOwnership,
            Behaviour::KeptWhenRemoved { .. } => Cause::RemovalIgnored,
        };

        if rule.suspected {
            Self::Suspects(cause)
        } else if cause == Cause::RemovalIgnored {
            Self::Decides(Verdict::Silent, cause)
        } else if cause == Cause::WrongField || rule.refused {
            Self::Decides(Verdict::ApplyFails, cause)
        } else {
            Self::Decides(Verdict::Perpetual, cause)
        }
    }

    fn is_kept(&self, rule: &Rule, scene: &Scene, subject: &Subject) -> bool {
        let diagnosis = diagnose(subject);
        let all = |test: &dyn Fn(&Finding) -> bool| {
            !diagnosis.findings.is_empty() && diagnosis.findings.iter().all(test)
        };

        match *self {
            Self::Decides(verdict, cause) => all(&|finding| {
                // Another rule may say that the service refuses every update.
                let is_refused = verdict.recurs() && finding.verdict == Verdict::ApplyFails;
                (finding.verdict == verdict || is_refused)
                    && finding.is_caused_by(cause)
                    && is_by(finding, rule)
            }),
            Self::Suspects(cause) => all(&|finding| {
                is_real(finding) && suspect(finding) == Some(cause) && is_by(finding, rule)
            }),
            Self::Overlooks => diagnosis.findings.is_empty() && diagnosis.unchecked.is_empty(),
            Self::KeepsOrder => {
                // The list's name may keep its order too, so the rule must also be seen to hold there.
                let holding = subject.rule_at(scene.place, |own| own.id == rule.id);
                holding.is_some_and(|rule| rule.names(scene.place))
                    && all(&|finding| is_real(finding) && finding.difference.is_permutation())
            }
            Self::Hides => is_hidden(rule, scene, subject),
            Self::Remedies(id) => all(&|finding| {
                let cause = finding.cause.or(suspect(finding));
                let remedy = subject.rule_at(finding.path(), |own| own.id == rule.id);
                cause.is_some_and(|cause| cause.id() == id)
                    && remedy.is_some_and(|remedy| remedy.edit.is_some())
            }),
            Self::Refuses => all(&|finding| {
                let has_warning = finding.evidence.iter().any(|line| **line == *rule.summary);
                has_warning && finding.verdict != Verdict::Perpetual
            }),
        }
    }
}

fn try_example(rule: &Rule, example: &Example, rules: &Rules) -> Result<(), Fault> {
    let scene = Scene::new(rule, example).map_err(Fault::Lacks)?;
    let promise = Promise::of(rule);

    // The hard case is the one in which the state points to the opposite of what the rule says.
    let misleading = match promise {
        Promise::KeepsOrder => &example.config,
        _ => &example.live,
    };

    let stored = example.state.as_ref().or(misleading.as_ref());
    let mut subject = scene.subject(stored, rules);
    if rule.behaviour.is_about_removal() {
        subject.plan = scene.plan(example.live.as_ref());
    } else if !rule.overlooked {
        subject.plan = scene.plan(example.config.as_ref());
    }

    if !promise.is_kept(rule, &scene, &subject) {
        return Err(Fault::Unmet {
            promised: promise.to_string(),
            found: described(&diagnose(&subject).findings),
        });
    }

    subject.kind.rules.retain(|other| other.id != rule.id);
    if promise.is_kept(rule, &scene, &subject) {
        return Err(Fault::Idle);
    }

    Ok(())
}

fn try_lookalike(rule: &Rule, lookalike: &Example, rules: &Rules) -> Result<(), Fault> {
    let scene = Scene::new(rule, lookalike).map_err(Fault::Lacks)?;
    let mut roots = rule.paths.iter().map(|path| path.root());
    if !rule.paths.is_empty() && !roots.any(|root| root == scene.place.root()) {
        return Err(Fault::LookalikeElsewhere);
    }

    // Without a state of its own, it is tried as an edit and as drift.
    let states = match &lookalike.state {
        Some(state) => vec![Some(state)],
        None => vec![lookalike.live.as_ref(), lookalike.config.as_ref()],
    };

    for stored in states {
        let mut subject = scene.subject(stored, rules);
        if !rule.overlooked {
            subject.plan = scene.plan(lookalike.config.as_ref());
        }

        let findings = diagnose(&subject).findings;
        if findings.is_empty() || !findings.iter().all(is_real) {
            let found = described(&findings);
            return Err(Fault::LookalikeNotReal { found });
        }
    }

    Ok(())
}

fn is_real(finding: &Finding) -> bool {
    finding.verdict.is_real_change() && finding.cause.is_none()
}

fn suspect(finding: &Finding) -> Option<Cause> {
    finding.undecided.as_ref()?.suspected
}

fn is_by(finding: &Finding, rule: &Rule) -> bool {
    let is_own = finding.rule.as_ref().is_some_and(|own| own.id == rule.id);
    is_own || finding.parts.iter().any(|part| is_by(part, rule))
}

/// A name such as `password` hides a value too, so the rule must also be seen to mark the place.
fn is_hidden(rule: &Rule, scene: &Scene, subject: &Subject) -> bool {
    let Some(live) = &scene.example.live else {
        return false;
    };

    let secrets = Secrets::collect(iter::once(subject), iter::empty(), iter::empty());
    let is_marked = subject.rules_at(scene.place).any(|own| own.id == rule.id);

    is_marked && *secrets.redact(subject, scene.place, live) == Value::Sensitive
}

fn described(findings: &[Finding]) -> String {
    let describe = |finding: &Finding| {
        let mut words = finding.verdict.to_string();
        if let Some(cause) = finding.cause {
            words += &format!(" ({})", cause.id());
        }
        if let Some(cause) = suspect(finding) {
            words += &format!(" (suspected {})", cause.id());
        }
        if let Some(rule) = &finding.rule {
            words += &format!(" by {}", rule.id);
        }

        words
    };

    if findings.is_empty() {
        return "no finding".into();
    }

    text::join(findings.iter().map(describe), " and ")
}

/// Completes "the example should be ...".
impl fmt::Display for Promise<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Decides(verdict, cause) => write!(f, "{verdict} ({}) by this rule", cause.id()),
            Self::Suspects(cause) => write!(f, "undecided (suspected {}) by this rule", cause.id()),
            Self::Overlooks => f.write_str("no finding, and not left unchecked"),
            Self::KeepsOrder => f.write_str("a real change of order"),
            Self::Hides => f.write_str("hidden by this rule"),
            Self::Remedies(cause) => write!(f, "caused by {cause}, with this rule's edit"),
            Self::Refuses => f.write_str("a finding with this rule's warning"),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Lacks(member) => write!(f, "give `{member}`, which the rule leaves open"),
            Self::Unmet { promised, found } => {
                write!(f, "the example should be {promised}, and is {found}")
            }
            Self::Idle => f.write_str("the example fares the same without this rule"),
            Self::LookalikeElsewhere => {
                f.write_str("the look-alike is in an attribute that the rule is not about")
            }
            Self::LookalikeNotReal { found } => {
                write!(
                    f,
                    "the look-alike should be drift or pending, and is {found}"
                )
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_rule_passes_its_example_and_its_lookalike() {
        let rules = Rules::with(Vec::new());
        let mut failures = Vec::new();
        for rule in rules.all() {
            let trial = Trial::of(rule, &rules);
            if !trial.is_complete() {
                failures.push(format!("{}: it lacks an example or a look-alike", rule.id));
            }

            for fault in trial.faults {
                failures.push(format!("{}: {fault}", rule.id));
            }
        }

        assert!(failures.is_empty(), "{}", failures.join("\n"));
    }
}
