//! What `doctor` prints.

use std::io::{self, Write};

use crate::audit::{Check, Standing};
use crate::model::text::printable;

pub fn print(out: &mut impl Write, checks: &[Check]) -> io::Result<()> {
    for check in checks {
        let word = match check.standing {
            Standing::Found => "ok",
            Standing::Limited => "note",
            Standing::Missing => "FAILED",
        };

        let text = printable(&check.text);
        writeln!(out, "{word:<8}{:<11}{text}", check.topic)?;
        if let Some(help) = &check.help {
            writeln!(out, "{:19}{}", "", printable(help))?;
        }
    }

    Ok(())
}
