//! What a value's own looks say, once its name or place has made it a suspect.

use std::sync::LazyLock;

use regex::Regex;

use super::names::Secrecy;
use super::scan::decode_base64;

/// No word of a language is this long and has a digit in it.
const MIN_RANDOM: usize = 16;

/// What stands where a secret would: a switch, a variable, a lookup, a path or a mask.
static STAND_IN: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"(?i:true|false|null|none|nil|yes|no|on|off|required|optional|enabled|disabled)|~|\*+",
        r"\$[A-Z_][A-Z0-9_]*|\$[a-z_]+|\$[0-9]|\$env:\w+|%[A-Z_]+%|%s",
        r"\$?\$\{[\w.\[\]-]+\}|\$\(.*|`.*|\$?\{\{.*\}\}|\(sensitive[ 0-9]*\)",
        r"(?:var|local|data|module|each|process\.env)\.[\w.\[\]-]+|[a-z_]+(?:\.\w+)+[(\[].*|[a-z_]+\(\)",
        r"(?:arn|crn):\S+|@Microsoft\.KeyVault\(.*|projects/[\w-]+/secrets/\S+",
        r"(?:\.|~|/(?:etc|run|var|home|root|opt|mnt|srv|tmp|usr|vault|secrets))/[\w./-]*",
    ];

    let pattern = format!("^(?:{})$", forms.join("|"));
    Regex::new(&pattern.replace(r"\w", "[0-9A-Za-z_]")).expect("a valid pattern")
});

pub fn is_stand_in(text: &str) -> bool {
    text.trim().is_empty() || STAND_IN.is_match(text.trim())
}

/// Whether `text` is a secret, under a name that says this much.
pub fn is_secret_under(name: Secrecy, text: &str) -> bool {
    match name {
        Secrecy::Public => false,
        Secrecy::Possible => (is_random(text) || is_encoded_login(text)) && !is_stand_in(text),
        Secrecy::Likely => text.parse::<u16>().is_err() && !is_stand_in(text),
        Secrecy::Sure => !is_stand_in(text),
    }
}

/// Letters and digits together, as the words of a sentence seldom have.
pub fn is_made_up(word: &str) -> bool {
    word.len() >= 6
        && word.contains(|c: char| c.is_ascii_digit())
        && word.contains(char::is_alphabetic)
}

/// A generated key. Paths, file names and sentences are not, whatever they hold.
fn is_random(text: &str) -> bool {
    let is_encoded = |c: char| c.is_ascii_alphanumeric() || "+/=_-:;".contains(c);
    let is_path = text.contains('/') && !text.contains(char::is_uppercase);
    let mut runs = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '+' && c != '/');
    let has_long_run = runs.any(|run| run.len() >= MIN_RANDOM && is_made_up(run));
    let is_uuid = text.len() == 36 && uuid::Uuid::try_parse(text).is_ok();

    is_uuid || (has_long_run && !is_path && text.chars().all(is_encoded))
}

/// `user:password` in base64, as Docker and npm keep it.
fn is_encoded_login(text: &str) -> bool {
    let decoded = decode_base64(text).filter(|_| text.len() >= 8);
    decoded.is_some_and(|login| login.contains(&b':') && login.iter().all(u8::is_ascii_graphic))
}

/// Whether what follows the last `_` mixes both cases as chance does. A digest has one case, and a name in camel case
/// has about five small letters after each capital, where chance gives fewer than two.
pub fn ends_in_random_key(text: &str) -> bool {
    let key = text.rsplit('_').next().unwrap_or_default();
    let runs = key.split(|c: char| !c.is_ascii_lowercase());
    let lengths: Vec<usize> = runs.map(str::len).filter(|length| *length > 0).collect();

    key.contains(char::is_uppercase) && lengths.iter().sum::<usize>() < 3 * lengths.len()
}
