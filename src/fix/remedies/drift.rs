//! What the user can do about drift without an edit. It depends on what an apply would do.

use crate::diagnose::{Finding, Outlook, Subject};
use crate::fix::{Fix, Safety};

pub fn for_drift(subject: &Subject, finding: &Finding, tool: &str) -> Vec<Fix> {
    match finding.outlook {
        Outlook::ByVerdict => vec![restoring(subject, tool)],
        Outlook::LeftAlone => vec![undoing(), declaring()],
        Outlook::Unknown => vec![planning(subject, tool), undoing()],
    }
}

fn restoring(subject: &Subject, tool: &str) -> Fix {
    let fix = Fix::new("Restore the configured value", Safety::Manual)
        .note("It overwrites the live value, and applies any other change to this object. Add your usual variables.");

    targeted(fix, &format!("{tool} apply"), subject)
}

fn planning(subject: &Subject, tool: &str) -> Fix {
    let fix = Fix::new("See whether a plan undoes it", Safety::Manual)
        .note("It changes nothing. Add your usual variables.");

    targeted(fix, &format!("{tool} plan"), subject)
}

fn undoing() -> Fix {
    Fix::new("Undo it by hand", Safety::Manual)
        .note("Use the service's own console or tools, once you know that nothing relies on it.")
}

fn declaring() -> Fix {
    Fix::new("Declare it, if it is meant", Safety::Manual).note(
        "Set it here, or import it as a resource of its own. If another state manages it, add it to ignore_changes.",
    )
}

/// `fix` with `command` for this one object.
fn targeted(fix: Fix, command: &str, subject: &Subject) -> Fix {
    match shlex::try_quote(&subject.address.to_string()) {
        Ok(address) => fix.running(format!("{command} -target={address}")),
        Err(_) => fix,
    }
}
