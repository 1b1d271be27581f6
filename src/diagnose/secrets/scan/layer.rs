//! A text that was read out of another, and the way back from its places to those in the other.

use std::borrow::Cow;
use std::ops::Range;

pub struct Layer<'a> {
    pub text: Cow<'a, str>,
    /// Pairs of an inner and an outer offset, from which on the two texts run alike.
    anchors: Vec<(usize, usize)>,
}

impl<'a> Layer<'a> {
    pub fn verbatim(outer: &'a str, range: Range<usize>) -> Self {
        Self {
            anchors: vec![(0, range.start)],
            text: outer[range].into(),
        }
    }

    /// With the backslash escapes that JSON, YAML, HCL and shells share. Any other stays as it is.
    pub fn unescaped(outer: &'a str, range: Range<usize>) -> Self {
        if !outer[range.clone()].contains('\\') {
            return Self::verbatim(outer, range);
        }

        let mut text = String::with_capacity(range.len());
        let mut anchors = vec![(0, range.start)];
        let mut at = range.start;
        while let Some(plain) = outer[at..range.end].find('\\') {
            text += &outer[at..at + plain];
            let (meant, length) = escape(&outer[at + plain..range.end]).unwrap_or(('\\', 1));
            text.push(meant);
            at += plain + length;
            anchors.push((text.len(), at));
        }

        text += &outer[at..range.end];
        Self {
            text: text.into(),
            anchors,
        }
    }

    /// Without the indent that all lines share.
    pub fn dedented(outer: &'a str, range: Range<usize>) -> Self {
        let lines = || outer[range.clone()].split_inclusive('\n');
        let indent_of = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
        let filled = lines().filter(|line| !line.trim().is_empty());
        let indent = filled.map(indent_of).min().unwrap_or(0);
        if indent == 0 {
            return Self::verbatim(outer, range);
        }

        let mut text = String::with_capacity(range.len());
        let mut anchors = Vec::new();
        let mut at = range.start;
        for line in lines() {
            let dropped = indent.min(indent_of(line));
            anchors.push((text.len(), at + dropped));
            text += &line[dropped..];
            at += line.len();
        }

        Self {
            text: text.into(),
            anchors,
        }
    }

    pub fn outer(&self, inner: Range<usize>) -> Range<usize> {
        let offset = |at: usize| {
            let after = self.anchors.partition_point(|(inner, _)| *inner <= at);
            let (inner, outer) = self.anchors[after - 1];
            outer + (at - inner)
        };

        offset(inner.start)..offset(inner.end)
    }
}

/// The character that the escape at the start of `text` stands for, and the escape's length.
fn escape(text: &str) -> Option<(char, usize)> {
    match text.as_bytes().get(1)? {
        b'n' => Some(('\n', 2)),
        b'r' => Some(('\r', 2)),
        b't' => Some(('\t', 2)),
        byte @ (b'"' | b'\\' | b'/') => Some((char::from(*byte), 2)),
        b'u' => {
            let code = u32::from_str_radix(text.get(2..6)?, 16).ok()?;
            Some((char::from_u32(code)?, 6))
        }
        _ => None,
    }
}
