//! One manual page for all of the commands.

use std::io::{self, Write};

use clap::Command;
use clap_mangen::Man;

pub fn print(out: &mut impl Write, command: &Command) -> io::Result<()> {
    let page = Man::new(command.clone());
    for render in [
        Man::render_title,
        Man::render_name_section,
        Man::render_synopsis_section,
        Man::render_options_section,
    ] {
        render(&page, out)?;
    }

    writeln!(
        out,
        ".SH COMMANDS\nThose that take a DIR, apart from undo, also take the options above, but for those of the screen."
    )?;

    for own in command.get_subcommands() {
        let usage = own
            .get_positionals()
            .map(|arg| format!(" {}", arg.get_id().as_str().to_uppercase()));

        writeln!(
            out,
            ".SS tfsettle {}{}\n{}.",
            own.get_name(),
            usage.collect::<String>(),
            own.get_about().unwrap_or_default()
        )?;

        let is_shared = |flag: &&clap::Arg| {
            command
                .get_arguments()
                .any(|shared| shared.get_id() == flag.get_id())
        };

        for flag in own
            .get_arguments()
            .filter(|flag| !flag.is_positional() && !is_shared(flag))
        {
            let values: Vec<_> = flag
                .get_possible_values()
                .iter()
                .map(|value| value.get_name().to_owned())
                .collect();

            let value = flag
                .get_value_names()
                .filter(|_| flag.get_action().takes_values())
                .map(|names| names.join(" "));

            let value = value
                .map(|name| {
                    if values.is_empty() {
                        name
                    } else {
                        values.join("|")
                    }
                })
                .unwrap_or_default();

            let name = flag.get_long().unwrap_or_default();
            let help = flag.get_help().unwrap_or_default();
            let short = flag
                .get_short()
                .map(|letter| format!("\\-{letter}, "))
                .unwrap_or_default();

            writeln!(out, ".TP\n\\fB{short}\\-\\-{name}\\fR {value}\n{help}")?;
        }
    }

    writeln!(out, ".SH EXIT STATUS\n{}", super::args::EXIT_CODES)
}
