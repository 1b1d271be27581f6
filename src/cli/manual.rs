//! One manual page for all of the commands.

use std::io::{self, Write};

use clap::{Arg, Command};
use clap_mangen::Man;

use crate::model::text::join;

pub fn print(out: &mut impl Write, command: &Command) -> io::Result<()> {
    let page = Man::new(command.clone());
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    page.render_options_section(out)?;

    writeln!(
        out,
        ".SH COMMANDS\nThose that take a DIR, apart from undo, also take the options above, but for those of the screen."
    )?;

    for subcommand in command.get_subcommands() {
        subsection(out, subcommand, command)?;
    }

    writeln!(out, ".SH EXIT STATUS\n{}", super::args::EXIT_CODES)
}

/// It leaves out the flags that `parent` has too.
fn subsection(out: &mut impl Write, command: &Command, parent: &Command) -> io::Result<()> {
    write!(out, ".SS tfsettle {}", command.get_name())?;
    for positional in command.get_positionals() {
        write!(out, " {}", positional.get_id().as_str().to_uppercase())?;
    }
    writeln!(out, "\n{}.", command.get_about().unwrap_or_default())?;

    for flag in command.get_arguments() {
        let is_shared = parent
            .get_arguments()
            .any(|shared| shared.get_id() == flag.get_id());
        if !flag.is_positional() && !is_shared {
            paragraph(out, flag)?;
        }
    }

    Ok(())
}

fn paragraph(out: &mut impl Write, flag: &Arg) -> io::Result<()> {
    let short = match flag.get_short() {
        Some(letter) => format!("\\-{letter}, "),
        None => String::new(),
    };
    let name = flag.get_long().unwrap_or_default();
    let value = placeholder(flag).unwrap_or_default();
    let help = flag.get_help().unwrap_or_default();

    writeln!(out, ".TP\n\\fB{short}\\-\\-{name}\\fR {value}\n{help}")
}

/// The values that `flag` takes, or else the name for them.
fn placeholder(flag: &Arg) -> Option<String> {
    if !flag.get_action().takes_values() {
        return None;
    }

    let names = flag.get_value_names()?;
    let values = flag.get_possible_values();
    if values.is_empty() {
        return Some(names.join(" "));
    }

    Some(join(values.iter().map(|value| value.get_name()), "|"))
}
