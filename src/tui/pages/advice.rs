//! What to do when there is nothing to show, or something could not be checked.

use ratatui::text::Line;

use super::{Lines, diagnostic, led, line, plain};
use crate::audit::{BEING_READ, Listed};
use crate::live::Live;
use crate::model::text::counted;
use crate::tui::keys::Action;
use crate::tui::state::App;
use crate::tui::theme::Role;

/// By the start of a resource type.
const LOGINS: [(&str, &str); 6] = [
    ("aws_", "aws sso login"),
    ("google_", "gcloud auth application-default login"),
    ("azurerm_", "az login"),
    ("azuread_", "az login"),
    ("vault_", "vault login"),
    ("tfe_", "terraform login"),
];

fn next_step(app: &App, reason: &str, listed: Option<&Listed>) -> Option<String> {
    let again = format!(
        "then press {}",
        app.preferences.keymap.name(Action::RefreshAll)
    );
    let variable = reason
        .split_once(" has no value")
        .and_then(|(start, _)| start.rsplit_once("var."));
    Some(
        match (variable, listed.filter(|listed| listed.has_failed)) {
            (Some((_, name)), _) => {
                format!(
                    "Set {name} in terraform.tfvars, {again}. Or start again with --var-file FILE or --var {name}=VALUE."
                )
            }
            _ if reason.contains("terraform init") => {
                format!("Run `terraform init` in this directory, {again}.")
            }
            _ if reason.contains(Live::CANCELLED) => {
                format!("To read the rest, {}.", again.trim_start_matches("then "))
            }
            (None, Some(listed)) => {
                let login = LOGINS
                    .iter()
                    .find(|(start, _)| listed.address.type_name().starts_with(start));
                let login = login
                    .map(|(_, command)| format!(" with `{command}`"))
                    .unwrap_or_default();
                format!(
                    "If your credentials have expired, renew them{login}, {again}. \
                 Those in environment variables are read only at the start."
                )
            }
            (None, None) => return None,
        },
    )
}

pub fn unchecked(app: &App, reason: &str, listed: Option<&Listed>) -> Lines {
    let theme = &app.preferences.theme;
    if reason == BEING_READ {
        return vec![line(
            "The live values are not read yet, so there is no verdict.",
            theme.of(Role::Muted),
        )];
    }
    let step = next_step(app, reason, listed).map(|step| led("Next: ", theme.of(Role::Key), &step));
    [led("Not checked: ", theme.of(Role::Warning), reason)]
        .into_iter()
        .chain(step)
        .collect()
}

/// The title and text of the screen when the list has no row.
pub fn empty(app: &App) -> (&'static str, Lines) {
    let (theme, key) = (&app.preferences.theme, |action| {
        app.preferences.keymap.name(action)
    });
    let ways = || {
        [
            Line::default(),
            line("What you can do", theme.of(Role::Title)),
            plain(&format!(
                "  Correct this in another window, or log in again, then press {}.",
                key(Action::Refresh)
            )),
            plain(&format!(
                "  Press {} if the state is in another workspace.",
                key(Action::Workspace)
            )),
            led(
                "  tfsettle doctor        ",
                theme.of(Role::Key),
                "says what was found and what is missing",
            ),
            led(
                "  tfsettle DIR           ",
                theme.of(Role::Key),
                "audits another directory",
            ),
            led(
                "  tfsettle --state FILE  ",
                theme.of(Role::Key),
                "reads a state from elsewhere",
            ),
            led(
                "  tfsettle --plan FILE   ",
                theme.of(Role::Key),
                "needs no credentials",
            ),
            led(
                "  tfsettle demo          ",
                theme.of(Role::Key),
                "opens a sample",
            ),
        ]
    };
    match (
        &app.failure,
        app.session.as_ref().map(|session| &session.report),
    ) {
        (Some(error), _) => (
            "The audit could not start",
            diagnostic(theme, error).into_iter().chain(ways()).collect(),
        ),
        (None, None) if app.busy.is_some() => (
            "Starting",
            vec![plain("Reading the configuration and the state...")],
        ),
        (None, None) => (
            "Cancelled",
            vec![plain(&format!(
                "Press {} to start again.",
                key(Action::Refresh)
            ))],
        ),
        _ if !app.list.arrangement.filter.is_empty() => (
            "No match",
            vec![plain(&format!(
                "Nothing matches the filter. {} drops it.",
                key(Action::Back)
            ))],
        ),
        (None, Some(report)) if report.resources.is_empty() || report.faulty => {
            let problems = report
                .diagnostics
                .iter()
                .flat_map(|found| diagnostic(theme, found));
            ("Nothing could be checked", problems.chain(ways()).collect())
        }
        (None, Some(report)) => {
            let text = format!(
                "No findings in {}.",
                counted(report.resources.len(), "resource")
            );
            let style = theme.of(if app.is_final {
                Role::Success
            } else {
                Role::Muted
            });
            (
                "Findings",
                vec![
                    line(&text, style),
                    plain(&format!("Press {} to browse them.", key(Action::Resources))),
                ],
            )
        }
    }
}
