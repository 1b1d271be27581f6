//! From `--state`, or else the directory's backend, to a state.

use super::encrypted::Envelope;
use super::input::{Format, Text};
use super::{Declaration, Input, Schemas, State, Store, Tool};
use crate::model::{Diagnostic, Str};
use crate::system::Io;

const PASSPHRASE_HELP: &str =
    "set the passphrase as for tofu: in the encryption block, its variable, or TF_ENCRYPTION";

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
        let (text, store) = match self {
            Self::Given(input) => (input.read(Format::State)?, None),
            Self::Kept(declaration) => {
                let store = Store::open(declaration, tool, io);
                let (bytes, place) = store.read()?;
                (Text::decode(&bytes, place, Format::State)?, Some(store))
            }
        };

        let text = opened(text, passphrases, store)?;
        Ok((State::parse(&text, schemas)?, text.name))
    }
}

/// `text` itself, unless OpenTofu has encrypted it.
pub(super) fn opened(
    text: Text,
    passphrases: impl FnOnce() -> Vec<Str>,
    store: Option<Store>,
) -> Result<Text, Diagnostic> {
    if !text.is_encrypted() {
        return Ok(text);
    }

    let envelope: Envelope = text.parse()?;
    let bytes = decrypt(&envelope, &passphrases(), store).map_err(|reason| {
        let name = &text.name;
        let summary = format!("the state {name} is encrypted by OpenTofu, and {reason}");
        Diagnostic::error(summary).help(PASSPHRASE_HELP)
    })?;

    Text::decode(&bytes, text.name, Format::State)
}

/// With a passphrase, or else through OpenTofu itself.
fn decrypt(
    envelope: &Envelope,
    passphrases: &[Str],
    store: Option<Store>,
) -> Result<Vec<u8>, String> {
    let reason = match envelope.open(passphrases) {
        Ok(bytes) => return Ok(bytes),
        Err(reason) => reason,
    };

    match store.and_then(|store| store.read_decrypted()) {
        Some(pulled) => pulled.map_err(|problem| format!("{reason}; and {problem}")),
        None => Err(reason),
    }
}
