//! What `doctor` prints.

use std::io::{self, Write};

use crate::audit::{Check, Standing};
use crate::model::text::printable;

pub fn print(out: &mut impl Write, checks: &[Check]) -> io::Result<()> {
    for Check {
        standing,
        topic,
        text,
        help,
    } in checks
    {
        let word = match standing {
            Standing::Found => "ok",
            Standing::Limited => "note",
            Standing::Missing => "FAILED",
        };

        writeln!(out, "{word:<8}{topic:<11}{}", printable(text))?;
        help.iter()
            .try_for_each(|help| writeln!(out, "{:19}{}", "", printable(help)))?;
    }

    Ok(())
}
