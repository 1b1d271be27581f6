//! What each command does.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::{ArgMatches, CommandFactory};

use super::args::{Cli, Command, Shared, ShowFormat, data_dir};
use super::fix::fix;
use super::outcome::{Exit, conclude, reviewed};
use super::progress::{can_redraw, watched};
use super::upgrade::try_provider;
use super::verify::verify;
use super::{complain, manual, print};
use crate::audit::{
    self, FailOn, Options, Proving, Report, Review, Snapshot, Standing, UpgradeRequest, demo,
};
use crate::config::Environment;
use crate::diagnose::rule_trial::Trial;
use crate::model::Diagnostic;
use crate::model::text::printable;
use crate::report::{self, Format};
use crate::tui;

pub fn dispatch(cli: Cli, matches: &ArgMatches) -> Exit {
    let matches = matches.subcommand().map_or(matches, |(_, matches)| matches);
    let options = |shared: Shared| shared.options(matches).map_err(Diagnostic::error);
    let without_snapshot = |shared: Shared| {
        let options = options(shared)?;
        if options.snapshot.is_some() {
            return Err(Diagnostic::error(
                "this command takes a directory, not --snapshot",
            ));
        }

        Ok(options)
    };

    let Some(command) = cli.command else {
        return open(options(cli.shared)?, cli.screen);
    };

    match command {
        Command::Demo(screen) => {
            let (_scratch, options) = demo::unpack()?;
            open(options, screen)
        }
        Command::Audit {
            shared,
            format,
            fail_on,
            try_provider: None,
            ..
        } => print_audit(&options(shared)?, format, &fail_on.concat()),
        Command::Audit {
            shared,
            format,
            fail_on,
            try_provider: Some(spec),
            fetch_provider: may_fetch,
        } => {
            let request = UpgradeRequest { spec, may_fetch };
            try_provider(&options(shared)?, &request, format, &fail_on.concat())
        }
        Command::Verify {
            shared,
            format,
            save,
        } => verify(without_snapshot(shared)?, format, save),
        Command::Show { shared, format } => show(&options(shared)?, format),
        Command::Fix { shared, flags } => fix(&options(shared)?, &flags),
        Command::Undo { dir } => undo(&Options {
            dir,
            data_dir: data_dir(),
            env: Environment::of_process(),
            ..Options::default()
        }),
        Command::Snapshot { shared, output } => snapshot(&without_snapshot(shared)?, &output),
        Command::Doctor(shared) => doctor(&without_snapshot(shared)?),
        Command::Workspaces(shared) => workspaces(&without_snapshot(shared)?),
        Command::Rules { id, rules, test } if test => test_rules(&rules, id.as_deref()),
        Command::Rules { id, rules, .. } => rules_or_one(&rules, id.as_deref()),
        Command::Completions { shell } => completions(shell),
        Command::Man => print(|out| manual::print(out, &Cli::command())).map(|()| 0),
    }
}

fn open(options: Options, screen: tui::Flags) -> Exit {
    if can_redraw(&io::stdout()) {
        tui::run(options, screen)
    } else {
        print_audit(&options, Format::Text, &FailOn::findings())
    }
}

fn print_audit(options: &Options, format: Format, failing: &[FailOn]) -> Exit {
    let (_, report) = reviewed(options, |review| review.report(Proving::ForReport))?;
    conclude(&report, failing, |out| format.print(out, &report))
}

fn show(options: &Options, format: ShowFormat) -> Exit {
    let (review, report) = reviewed(options, |review| review.report(Proving::Nothing))?;
    conclude(&report, &FailOn::findings(), |out| match format {
        ShowFormat::Text => report::show::print(out, &*review),
        ShowFormat::Json => report::json::show(out, &*review),
    })
}

fn undo(options: &Options) -> Exit {
    let files = options.journal()?.undo()?;
    print(|out| {
        if files.is_empty() {
            writeln!(
                out,
                "The files are already as they were before the last write."
            )?;
        }
        for file in &files {
            writeln!(out, "Restored {}", printable(&file.to_string_lossy()))?;
        }

        Ok(())
    })?;

    Ok(0)
}

fn snapshot(options: &Options, output: &Path) -> Exit {
    let (_, snapshot) = reviewed(options, Snapshot::take)?;
    let report = snapshot.report(Proving::Nothing);
    let text = snapshot.into_text()?;
    for diagnostic in &report.diagnostics {
        complain(diagnostic);
    }

    if output.as_os_str() == "-" {
        return print(|out| out.write_all(text.as_bytes())).map(|()| 0);
    }

    Snapshot::save(&text, output)?;
    let name = output.to_string_lossy();
    let name = printable(&shlex::try_quote(&name).unwrap_or_default()).into_owned();
    let totals = report::text::totals(&Report {
        taken: None,
        ..report
    });

    print(|out| {
        writeln!(
            out,
            "{totals}\nSaved. `tfsettle --snapshot {name}` opens it."
        )
    })
    .map(|()| 0)
}

fn doctor(options: &Options) -> Exit {
    let checks = watched(|watch| audit::examine(options, watch));
    print(|out| report::doctor::print(out, &checks))?;

    let has_failed = checks
        .iter()
        .any(|check| check.standing == Standing::Missing);
    Ok(u8::from(has_failed))
}

fn workspaces(options: &Options) -> Exit {
    let (names, selected) = audit::workspaces(options)?;
    print(|out| {
        for name in &names {
            let mark = if *name == selected { '*' } else { ' ' };
            writeln!(out, "{mark} {}", printable(name))?;
        }

        Ok(())
    })?;

    Ok(0)
}

fn completions(shell: clap_complete::Shell) -> Exit {
    // The crate panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "tfsettle", &mut script);

    print(|out| out.write_all(&script))?;
    Ok(0)
}

fn test_rules(files: &[PathBuf], id: Option<&str>) -> Exit {
    let rules = audit::load_rules(files, &Environment::of_process())?;
    let chosen = rules.all().filter(|rule| id.is_none_or(|id| rule.id == id));
    let trials: Vec<Trial> = chosen.map(|rule| Trial::of(rule, &rules)).collect();

    if let Some(id) = id.filter(|_| trials.is_empty()) {
        let unknown = Diagnostic::error(format!("there is no rule called {id}"));
        return Err(unknown.help("`tfsettle rules` lists them"));
    }

    print(|out| report::rules::trials(out, &trials))?;
    let has_failed = trials.iter().any(|trial| !trial.faults.is_empty());
    Ok(has_failed.into())
}

fn rules_or_one(files: &[PathBuf], id: Option<&str>) -> Exit {
    let rules = audit::load_rules(files, &Environment::of_process())?;
    let Some(id) = id else {
        return print(|out| report::rules::list(out, &rules)).map(|()| 0);
    };

    let unknown = || {
        Diagnostic::error(format!("there is no cause or rule called {id}"))
            .help("`tfsettle rules` lists them")
    };

    let explanation = report::rules::explanation(id, &rules).ok_or_else(unknown)?;
    print(|out| writeln!(out, "{explanation}")).map(|()| 0)
}
