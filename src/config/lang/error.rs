//! Why an expression has no value.

use crate::config::syntax::Span;

/// The most elements that one expression, `count` or `for_each` may produce.
pub const MAX_ELEMENTS: usize = 1_000_000;
/// The most bytes of text that one expression may produce or read.
pub const MAX_TEXT: usize = 64 << 20;
/// The deepest nesting of a decoded document.
pub const MAX_DEPTH: usize = 128;

pub type Evaluated<T> = Result<T, EvalError>;

/// Messages never quote a value, since any value may be a secret.
#[derive(Clone, Debug)]
pub struct EvalError {
    pub message: String,
    pub span: Option<Span>,
    /// False for our own limits. Terraform might have found a value, so `try` must not fall back.
    pub catchable: bool,
}

impl EvalError {
    pub fn refusal(message: impl Into<String>) -> Self {
        Self {
            catchable: false,
            ..Self::from(message.into())
        }
    }

    /// Keeps the innermost place.
    pub fn at(self, span: &Span) -> Self {
        Self {
            span: self.span.or_else(|| Some(span.clone())),
            ..self
        }
    }
}

impl From<String> for EvalError {
    fn from(message: String) -> Self {
        Self {
            message,
            span: None,
            catchable: true,
        }
    }
}

impl From<&str> for EvalError {
    fn from(message: &str) -> Self {
        message.to_owned().into()
    }
}

/// Refuses a result of `size` units when that is over `most`.
pub fn limit(size: usize, most: usize, units: &str) -> Evaluated<()> {
    if size > most {
        return Err(EvalError::refusal(format!(
            "the result would exceed tfsettle's limit of {most} {units}"
        )));
    }

    Ok(())
}
