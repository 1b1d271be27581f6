//! Exact decimal numbers.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use bigdecimal::{BigDecimal, ToPrimitive};

/// Numbers are printed in full, so `1e999999999` would otherwise fill the memory.
const MAX_EXPONENT: i64 = 10_000;
/// Room for the most digits and the most zeros. Reading longer text would take quadratic time.
const MAX_LENGTH: usize = 30_000;

/// A number of any size. Equality, order and hash go by its value alone, which has one representation.
#[derive(Clone, Debug)]
pub struct Number {
    repr: Repr,
    /// The bits of the binary float in which Terraform would hold it. They decide how results are rounded.
    precision: u32,
    /// Terraform prints `0 * -1` as `-0`.
    negative_zero: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Repr {
    Small(i64),
    Big(Arc<BigDecimal>),
}

impl Number {
    /// The precision of a number that Terraform reads from text. One that it counts has 64 bits.
    pub const FULL_PRECISION: u32 = 512;

    /// Reads decimal text with an optional sign and exponent.
    pub fn parse(text: &str) -> Option<Self> {
        let number = match text.parse::<i64>() {
            Ok(small) => Self::from(small).with_precision(Self::FULL_PRECISION),
            Err(_) if Self::is_decimal(text) && text.len() <= MAX_LENGTH => {
                Self::from_decimal(text.parse().ok()?)?
            }
            Err(_) => return None,
        };

        Some(Self {
            negative_zero: number.is_zero() && text.starts_with('-'),
            ..number
        })
    }

    /// Whether `text` is written as a number, in range or not. The crate takes more, such as digit separators.
    pub fn is_decimal(text: &str) -> bool {
        text.parse::<f64>().is_ok() && text.ends_with(|c: char| c.is_ascii_digit() || c == '.')
    }

    /// `None` when the exponent is beyond the limit.
    pub fn from_decimal(decimal: BigDecimal) -> Option<Self> {
        let decimal = decimal.normalized();
        let scale = decimal.fractional_digit_count();
        if scale.saturating_abs() > MAX_EXPONENT || decimal.digits() > MAX_EXPONENT.unsigned_abs() {
            return None;
        }

        let small = (scale <= 0).then(|| decimal.to_i64()).flatten();
        let repr = small.map_or_else(|| Repr::Big(Arc::new(decimal)), Repr::Small);
        Some(Self {
            repr,
            precision: Self::FULL_PRECISION,
            negative_zero: false,
        })
    }

    pub fn precision(&self) -> u32 {
        self.precision
    }

    pub fn with_precision(self, precision: u32) -> Self {
        Self { precision, ..self }
    }

    pub fn is_sign_negative(&self) -> bool {
        self.negative_zero || *self < Self::from(0)
    }

    pub fn negated(&self) -> Self {
        let repr = match self.as_i64().and_then(i64::checked_neg) {
            Some(small) => Repr::Small(small),
            // The limits are the same for both signs.
            None => Self::from_decimal(-self.to_decimal())
                .map_or_else(|| self.repr.clone(), |number| number.repr),
        };

        Self {
            repr,
            precision: self.precision,
            negative_zero: self.is_zero() && !self.negative_zero,
        }
    }

    pub fn to_decimal(&self) -> BigDecimal {
        match &self.repr {
            Repr::Small(small) => (*small).into(),
            Repr::Big(big) => BigDecimal::clone(big),
        }
    }

    /// The value, if it is whole and fits.
    pub fn as_i64(&self) -> Option<i64> {
        match self.repr {
            Repr::Small(small) => Some(small),
            Repr::Big(_) => None,
        }
    }

    pub fn is_zero(&self) -> bool {
        self.as_i64() == Some(0)
    }

    /// Equal, or two fractions that are one `f64`: providers store them in no more precision than that.
    pub fn same_as(&self, other: &Self) -> bool {
        match (&self.repr, &other.repr) {
            (Repr::Big(a), Repr::Big(b)) if !a.is_integer() && !b.is_integer() => {
                a.to_f64() == b.to_f64()
            }
            _ => self == other,
        }
    }
}

impl From<i64> for Number {
    fn from(small: i64) -> Self {
        Self {
            repr: Repr::Small(small),
            precision: i64::BITS,
            negative_zero: false,
        }
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.repr == other.repr
    }
}

impl Eq for Number {}

impl Hash for Number {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.repr.hash(state);
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        match (&self.repr, &other.repr) {
            (Repr::Small(a), Repr::Small(b)) => a.cmp(b),
            _ => self.to_decimal().cmp(&other.to_decimal()),
        }
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.repr {
            _ if self.negative_zero => f.write_str("-0"),
            Repr::Small(small) => small.fmt(f),
            Repr::Big(big) => big.write_plain_string(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_number_are_equal() {
        assert_eq!(Number::parse("1.0"), Number::parse("1"));
        assert_eq!(Number::parse("1e3"), Number::parse("1000"));
        assert_eq!(Number::parse("1.10").unwrap().to_string(), "1.1");
    }

    #[test]
    fn long_integers_keep_every_digit() {
        let a = "123456789012345678901234567890";
        let b = "123456789012345678901234567891";
        assert_eq!(Number::parse(a).unwrap().to_string(), a);
        assert!(
            !Number::parse(a)
                .unwrap()
                .same_as(&Number::parse(b).unwrap())
        );
    }

    #[test]
    fn runaway_exponents_are_refused() {
        assert_eq!(Number::parse("1e999999999"), None);
    }
}
