//! From `--state`, or else the directory's backend, to a state.

use super::encrypted::Envelope;
use super::input::{Format, Text};
use super::{Declaration, Input, Schemas, State, Store, Tool};
use crate::model::{Diagnostic, Str};
use crate::system::Io;

pub enum Source {
    Given(Input),
    Kept(Declaration),
}

impl Source {
    /// Also where it is from. `passphrases` is called only for an encrypted state.
    pub fn read(
        &self,
        tool: Tool,
        io: &Io,
        schemas: &Schemas,
        passphrases: impl FnOnce() -> Vec<Str>,
    ) -> Result<(State, String), Diagnostic> {
        let (mut text, store) = match self {
            Self::Given(input) => (input.read(Format::State)?, None),
            Self::Kept(declaration) => {
                let store = Store::open(declaration, tool, io);
                let (bytes, place) = store.read()?;
                (Text::decode(&bytes, place, Format::State)?, Some(store))
            }
        };

        if text.is_encrypted() {
            let opened = text
                .parse::<Envelope>()?
                .open(&passphrases())
                .or_else(|reason| {
                    let pulled = store
                        .and_then(|store| store.read_decrypted())
                        .ok_or(reason.clone())?;

                    pulled.map_err(|problem| format!("{reason}; and {problem}"))
                });

            let bytes = opened.map_err(|reason| {
                Diagnostic::error(format!("the state {} is encrypted by OpenTofu, and {reason}", text.name))
                    .help("set the passphrase as for tofu: in the encryption block, its variable, or TF_ENCRYPTION")
            })?;

            text = Text::decode(&bytes, text.name, Format::State)?;
        }

        Ok((State::parse(&text, schemas)?, text.name))
    }
}
