//! JSON up to the limit of its nesting, and no deeper.

use serde::Deserialize;
use serde::de::value::MapDeserializer;
use serde_json::value::RawValue;

use super::lang::MAX_DEPTH;

/// Text that nests too deeply.
pub struct TooDeep {
    /// Of the first bracket beyond the limit.
    pub offset: usize,
}

impl std::fmt::Display for TooDeep {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "nests beyond the limit of {MAX_DEPTH} levels")
    }
}

/// Counts every array and object, also those that a reader would skip. The syntax is not checked.
pub fn check_depth(text: &str) -> Result<(), TooDeep> {
    let bytes = text.as_bytes();
    let mut depth: usize = 0;
    let mut in_string = false;
    let mut offset = 0;

    while offset < bytes.len() {
        match (in_string, bytes[offset]) {
            (_, b'"') => in_string = !in_string,
            (true, b'\\') => offset += 1,
            (false, b'[' | b'{') if depth == MAX_DEPTH => return Err(TooDeep { offset }),
            (false, b'[' | b'{') => depth += 1,
            (false, b']' | b'}') => depth = depth.saturating_sub(1),
            _ => {}
        }

        offset += 1;
    }

    Ok(())
}

/// Reads an object that has passed [`check_depth`].
///
/// serde_json stops one level short of our limit. An object that deep is read a member at a time.
pub fn parse_object<'a, T: Deserialize<'a>>(text: &'a str) -> serde_json::Result<T> {
    match serde_json::from_str(text) {
        Err(error) if error.to_string().starts_with("recursion limit") => {
            let members: std::collections::BTreeMap<String, &RawValue> =
                serde_json::from_str(text)?;
            T::deserialize(MapDeserializer::new(members.into_iter()))
        }
        parsed => parsed,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_within_strings_do_not_count() {
        let brackets = "[".repeat(MAX_DEPTH);

        assert!(check_depth(&format!(r#"["\"{brackets}"]"#)).is_ok());
        assert!(check_depth(&format!(r#"["\\", {brackets}"#)).is_err());
    }
}
