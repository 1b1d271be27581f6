//! Where the service returns a digest in base64 and the configuration has it in hex, the fix is the other function. A
//! fixed value would hold only until the next package.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::job::{Candidates, Job};
use super::titles::located_draft;
use crate::config::syntax::{Expr, ExprKind};
use crate::fix::{Basis, Edit, Fix, Safety};

/// `None` unless the difference is of that kind. The last candidate is advice.
pub fn drafts(job: &Job) -> Option<Candidates> {
    let configured = job.difference().config.as_ref()?.as_str()?;
    let digest = STANDARD
        .decode(job.difference().live.as_ref()?.as_str()?)
        .ok()?;

    let in_hex = hex::encode(&digest);
    if configured != in_hex && configured != STANDARD.encode(&in_hex) {
        return None;
    }

    let function = match digest.len() {
        32 => "base64sha256",
        64 => "base64sha512",
        _ => return None,
    };

    let mut drafts = Candidates::new();
    if let Some(span) = job
        .source(&job.place())
        .filter(|span| !span.source.is_json())
        && let Some(text) = job.shared.sites.at(&span, |site| in_base64(site.expr))
    {
        let draft = located_draft("Take the digest in base64", Edit::replace(&span, text));
        drafts.push(draft.based_on(Basis::Search));
    }

    let advice = Fix::new(
        format!("Compute it with file{function}() or {function}()"),
        Safety::Manual,
    )
    .note("The service has the digest itself in base64, and the configuration has its hex digits.");
    drafts.push(advice.into());

    Some(drafts)
}

fn in_base64(expr: &Expr) -> Option<String> {
    let ExprKind::Call { name, args, .. } = &expr.kind else {
        return None;
    };

    match (&**name, &args[..]) {
        ("base64encode", [inner]) => in_base64(inner),
        ("sha256" | "sha512" | "filesha256" | "filesha512", _) => {
            Some(expr.span.text().replacen("sha", "base64sha", 1))
        }
        _ => None,
    }
}
