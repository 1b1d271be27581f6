//! `format` and `formatlist`.

use std::sync::LazyLock;

use bigdecimal::{BigDecimal, RoundingMode, Zero};
use regex::{Captures, Regex};
use unicode_segmentation::UnicodeSegmentation;

use super::json;
use super::signature::Param::{Nullable, Text};
use super::signature::{Call, Function, append, function, string};
use crate::config::lang::{Evaluated, Kind, MAX_TEXT, Type, Val, arithmetic, limit};
use crate::model::Number;

/// The greatest width or precision. Go stops reading one for a number soon after this.
const MAX_WIDTH: usize = 1_000_000;

pub const FUNCTIONS: &[Function] = &[
    function("format", &[Text], |call| {
        string(format(call.text(0), &call.args[1..])?)
    })
    .variadic(Nullable),
    function("formatlist", &[Text], formatlist)
        .variadic(Nullable)
        .sees_unknowns(),
];

static VERB: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^%([-+# 0]*)([1-9][0-9]*)?(?:\.([0-9]*))?(?:\[([1-9][0-9]*)\])?([a-zA-Z])")
        .expect("a valid pattern")
});

struct Verb<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    letter: char,
}

fn formatlist(call: &Call) -> Evaluated<Val> {
    let args = &call.args[1..];
    if let Some(unknown) = args.iter().find_map(Val::unsettled_set) {
        return Ok(unknown);
    }

    let mut lengths = args.iter().filter_map(Val::items).map(<[Val]>::len);
    let length = lengths.next().unwrap_or(1);
    if lengths.any(|other| other != length) {
        return Err("the lists must have the same length".into());
    }

    let mut bytes = 0;
    let mut results = Vec::new();
    for index in 0..length {
        let row: Vec<Val> = args
            .iter()
            .map(|arg| arg.items().map_or(arg, |items| &items[index]).clone())
            .collect();
        if let Some(unknown) = Val::unknown_within(&row) {
            results.push(unknown);
            continue;
        }

        let text = format(call.text(0), &row)?;
        bytes += text.len();
        limit(bytes, MAX_TEXT, "bytes")?;
        results.push(Val::string(text));
    }

    Ok(Val::list(Type::String, results))
}

fn format(mut rest: &str, args: &[Val]) -> Evaluated<String> {
    let mut out = String::new();
    let mut position = 0;
    let mut highest = 0;
    while let Some(at) = rest.find('%') {
        out.push_str(&rest[..at]);
        if let Some(after) = rest[at..].strip_prefix("%%") {
            out.push('%');
            rest = after;
            continue;
        }

        let found = VERB
            .captures(&rest[at..])
            .ok_or("the format has a % that starts no verb")?;

        position = digits_of(&found, 4).unwrap_or(position + 1);
        highest = highest.max(position);
        let arg = args
            .get(position - 1)
            .ok_or("the format needs more arguments")?;

        append(&mut out, &Verb::read(&found)?.apply(arg)?)?;
        rest = &rest[at + found[0].len()..];
    }

    if highest < args.len() {
        return Err("the format does not use every argument".into());
    }

    Ok(out + rest)
}

fn digits_of(found: &Captures, group: usize) -> Option<usize> {
    match found.get(group)?.as_str() {
        "" => Some(0),
        digits => Some(digits.parse().unwrap_or(usize::MAX)),
    }
}

impl<'a> Verb<'a> {
    fn read(found: &Captures<'a>) -> Evaluated<Self> {
        let width = digits_of(found, 2).unwrap_or(0);
        let precision = digits_of(found, 3);
        let widest = width.max(precision.unwrap_or(0));
        limit(widest, MAX_WIDTH, "characters for one verb")?;

        let flags = found.get(1).map_or("", |flags| flags.as_str());
        Ok(Self {
            flags,
            width,
            precision,
            letter: found[5].chars().next().unwrap_or_default(),
        })
    }

    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    fn apply(&self, arg: &Val) -> Evaluated<String> {
        match (self.letter, &arg.kind) {
            ('v', Kind::String(text)) if !self.has('#') => Ok(self.padded(text)),
            ('v', Kind::Number(number)) if !self.has('#') => {
                let sign = if number.is_sign_negative() { "-" } else { "" };
                Ok(self.padded(&format!("{sign}{}", arithmetic::general(number, None))))
            }
            ('v', _) => Ok(self.padded(&json::encode(arg)?)),
            ('t', _) => Ok(arg.to_bool()?.to_string()),
            ('s', _) => Ok(self.padded(&self.truncated(arg)?)),
            ('q', _) => {
                let text = Val::string(self.truncated(arg)?);
                Ok(self.padded(&json::encode(&text)?))
            }
            ('b' | 'd' | 'o' | 'x' | 'X', _) => self.integer(&arithmetic::exact(&arg.to_number()?)),
            ('e' | 'E' | 'f' | 'g' | 'G', _) => Ok(self.float(&arg.to_number()?)),
            _ => Err("the format has a verb that does not exist".into()),
        }
    }

    fn truncated(&self, arg: &Val) -> Evaluated<String> {
        let most = match self.precision {
            None | Some(0) => usize::MAX,
            Some(most) => most,
        };

        Ok(arg.to_text()?.graphemes(true).take(most).collect())
    }

    fn padded(&self, text: &str) -> String {
        let missing = self.width - text.graphemes(true).take(self.width).count();
        let padding = if self.has('0') { "0" } else { " " }.repeat(missing);
        if self.has('-') {
            format!("{text}{padding}")
        } else {
            padding + text
        }
    }

    /// Zeros go between the sign or prefix and the digits.
    fn signed(&self, negative: bool, prefix: &str, digits: &str, zeros: bool) -> String {
        let sign = if negative {
            "-"
        } else if self.has('+') {
            "+"
        } else if self.has(' ') {
            " "
        } else {
            ""
        };
        let missing = self
            .width
            .saturating_sub(sign.len() + prefix.len() + digits.len());

        match (zeros, self.has('-')) {
            (true, _) => format!("{sign}{prefix}{}{digits}", "0".repeat(missing)),
            (false, true) => format!("{sign}{prefix}{digits}{}", " ".repeat(missing)),
            (false, false) => format!("{}{sign}{prefix}{digits}", " ".repeat(missing)),
        }
    }

    fn integer(&self, number: &BigDecimal) -> Evaluated<String> {
        if !number.is_integer() {
            return Err("the verb needs a whole number".into());
        }

        if number.is_zero() && self.precision == Some(0) {
            return Ok(String::new());
        }

        let (radix, prefix) = match self.letter {
            'b' => (2, "0b"),
            'o' => (8, "0"),
            'x' => (16, "0x"),
            'X' => (16, "0X"),
            _ => (10, ""),
        };

        let prefix = if self.has('#') { prefix } else { "" };

        let (whole, _) = number.with_scale(0).into_bigint_and_scale();
        let digits = whole.magnitude().to_str_radix(radix);
        let missing = self.precision.unwrap_or(0).saturating_sub(digits.len());
        let digits = self.cased("0".repeat(missing) + &digits);

        let zeros = self.has('0') && !self.has('-') && self.precision.is_none();
        Ok(self.signed(*number < 0, prefix, &digits, zeros))
    }

    fn cased(&self, digits: String) -> String {
        if self.letter.is_uppercase() {
            digits.to_uppercase()
        } else {
            digits
        }
    }

    fn float(&self, number: &Number) -> String {
        let places = self.precision.unwrap_or(6);
        let digits = match self.letter {
            'f' => arithmetic::exact(number)
                .abs()
                .with_scale_round(places as i64, RoundingMode::HalfEven)
                .to_plain_string(),
            'e' | 'E' => arithmetic::scientific(&arithmetic::exact(number), places),
            _ => arithmetic::general(number, self.precision),
        };

        let digits = self.cased(digits);
        self.signed(number.is_sign_negative(), "", &digits, self.has('0'))
    }
}
