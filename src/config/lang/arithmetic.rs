//! Terraform's arithmetic, which is binary floating point, mostly of 512 bits.
//!
//! Exact decimals would differ from it: rounding errors show in strings, and tip `floor` and `ceil`. A [`Number`] is
//! the shortest decimal that identifies one such float, so each operation finds the floats, and rounds as Go does.

use std::cmp::Ordering;
use std::num::NonZeroU64;

use bigdecimal::num_bigint::{BigInt, BigUint, Sign};
use bigdecimal::{BigDecimal, One, RoundingMode, Zero};

use super::{EvalError, Evaluated};
use crate::model::Number;

/// `mantissa` times two to the power of `exponent`.
struct Float {
    sign: Sign,
    mantissa: BigUint,
    exponent: i64,
}

impl Float {
    /// The quotient in `precision` bits, with ties going to the even one.
    fn of_ratio(over: &BigDecimal, under: &BigDecimal, precision: u32) -> Self {
        let scale = over
            .fractional_digit_count()
            .max(under.fractional_digit_count());

        let scaled = |part: &BigDecimal| part.with_scale(scale).into_bigint_and_scale().0;
        let (over_sign, over) = scaled(over).into_parts();
        let (under_sign, under) = scaled(under).into_parts();

        let mut exponent = over.bits() as i64 - under.bits() as i64 - i64::from(precision);
        loop {
            let over = &over << (-exponent).max(0);
            let under = &under << exponent.max(0);
            let mut mantissa = &over / &under;
            let twice_rest = (&over % &under) << 1;
            if twice_rest > under || (twice_rest == under && mantissa.bit(0)) {
                mantissa += 1u8;
            }

            if mantissa.bits() <= precision.into() {
                return Self {
                    sign: over_sign * under_sign,
                    mantissa,
                    exponent,
                };
            }

            exponent += 1;
        }
    }

    /// The value, moved away from zero by `halves` halves of the last bit.
    fn decimal(&self, halves: i8) -> BigDecimal {
        let doubled = BigInt::from(&self.mantissa << 1u8) + halves;
        let exponent = self.exponent - 1;
        let scale = (-exponent).max(0);
        let magnitude = BigDecimal::new(
            (doubled << exponent.max(0)) * BigInt::from(5).pow(scale as u32),
            scale,
        );

        if self.sign == Sign::Minus {
            -magnitude
        } else {
            magnitude
        }
    }

    /// Keeps digits until they tell this float from both of its neighbours.
    fn shortest(&self) -> BigDecimal {
        let value = self.decimal(0);
        if value.is_zero() {
            return value;
        }

        let digits_of = |decimal: &BigDecimal| digits(decimal).0.into_bytes();
        let below = digits_of(&self.decimal(-1));
        let own = digits_of(&value);
        let above = digits_of(&self.decimal(1));
        let owns_ties = !self.mantissa.bit(0);

        for (at, digit) in own.iter().enumerate() {
            let low = below.get(at).copied().unwrap_or(b'0');
            let high = above.get(at).copied().unwrap_or(b'0');
            let down = low != *digit || (owns_ties && at + 1 == below.len());
            let up = high != *digit && (owns_ties || digit + 1 < high || at + 1 < above.len());
            let mode = match (down, up) {
                (true, true) => RoundingMode::HalfEven,
                (true, false) => RoundingMode::Down,
                (false, true) => RoundingMode::Up,
                (false, false) => continue,
            };

            return significant(&value, at + 1, mode);
        }

        value
    }
}

/// The digits without trailing zeros, and the power of ten of the first.
fn digits(decimal: &BigDecimal) -> (String, i64) {
    let (whole, scale) = decimal.as_bigint_and_scale();
    let all = whole.magnitude().to_string();
    let exponent = if whole.is_zero() {
        0
    } else {
        all.len() as i64 - 1 - scale
    };

    (all.trim_end_matches('0').to_owned(), exponent)
}

fn significant(decimal: &BigDecimal, count: usize, mode: RoundingMode) -> BigDecimal {
    decimal.with_precision_round(
        NonZeroU64::new(count as u64).unwrap_or(NonZeroU64::MIN),
        mode,
    )
}

/// The value, if it is whole and its precision holds all of it.
fn whole(number: &Number) -> Option<i64> {
    number
        .as_i64()
        .filter(|small| number.precision() >= 64 || small.unsigned_abs() >> number.precision() == 0)
}

/// Every digit of the float that `number` stands for.
pub fn exact(number: &Number) -> BigDecimal {
    if let Some(small) = whole(number) {
        return small.into();
    }

    let decimal = number.to_decimal();
    let float = Float::of_ratio(&decimal, &BigDecimal::one(), number.precision());

    // Go prints some powers of two with the digits of the float just below, which is far less likely to be meant.
    if float.mantissa.count_ones() == u64::from(number.precision()) {
        let mantissa = (&float.mantissa + 1u8) >> 1u8;
        let power = Float {
            sign: float.sign,
            mantissa,
            exponent: float.exponent + 1,
        };

        if power.shortest() == decimal {
            return power.decimal(0);
        }
    }

    float.decimal(0)
}

pub fn compare(a: &Number, b: &Number) -> Ordering {
    if a.precision() == b.precision() {
        a.cmp(b)
    } else {
        exact(a).cmp(&exact(b))
    }
}

/// Terraform compares whole numbers by value, and fractions by how they print.
pub fn equal(a: &Number, b: &Number) -> bool {
    if let (Some(a), Some(b)) = (whole(a), whole(b)) {
        return a == b;
    }

    if a.to_decimal().is_integer() {
        compare(a, b).is_eq()
    } else {
        a == b
    }
}

fn nearest_ratio(over: &BigDecimal, under: &BigDecimal, precision: u32) -> Evaluated<Number> {
    let number = Number::from_decimal(Float::of_ratio(over, under, precision).shortest());
    let number = number.ok_or_else(|| EvalError::refusal("the number is out of range"))?;
    Ok(number.with_precision(precision))
}

pub fn nearest(decimal: &BigDecimal, precision: u32) -> Evaluated<Number> {
    if let Some(number) = Number::from_decimal(decimal.clone()) {
        let number = number.with_precision(precision);
        if whole(&number).is_some() {
            return Ok(number);
        }
    }

    nearest_ratio(decimal, &1.into(), precision)
}

fn wider(a: &Number, b: &Number) -> u32 {
    a.precision().max(b.precision())
}

/// The result, if whole numbers are enough to work it out.
fn quickly(a: &Number, b: &Number, operation: fn(i64, i64) -> Option<i64>) -> Option<Number> {
    let result = Number::from(operation(whole(a)?, whole(b)?)?).with_precision(wider(a, b));
    whole(&result).map(|_| result)
}

/// A product or quotient has a sign even when it is zero.
fn signed_like(result: Number, a: &Number, b: &Number) -> Number {
    if result.is_zero() && a.is_sign_negative() != b.is_sign_negative() {
        result.negated()
    } else {
        result
    }
}

pub fn add(a: &Number, b: &Number) -> Evaluated<Number> {
    let sum = match quickly(a, b, i64::checked_add) {
        Some(sum) => sum,
        None => nearest(&(exact(a) + exact(b)), wider(a, b))?,
    };

    if sum.is_zero() && a.is_sign_negative() && b.is_sign_negative() {
        return Ok(sum.negated());
    }

    Ok(sum)
}

/// A product is worked out in full precision, and keeps as much of that as it needs.
pub fn multiply(a: &Number, b: &Number) -> Evaluated<Number> {
    if let Some(product) = quickly(a, b, i64::checked_mul) {
        return Ok(signed_like(product, a, b));
    }

    let exact_product = exact(a) * exact(b);
    let full = Float::of_ratio(&exact_product, &BigDecimal::one(), Number::FULL_PRECISION);
    let needed_bits = full.mantissa.bits() - full.mantissa.trailing_zeros().unwrap_or(0);
    let product = nearest(&full.decimal(0), wider(a, b).max(needed_bits as u32))?;
    Ok(signed_like(product, a, b))
}

/// `None` when the result is infinite.
pub fn divide(a: &Number, b: &Number) -> Evaluated<Option<Number>> {
    if b.is_zero() {
        return if a.is_zero() {
            Err("zero cannot be divided by zero".into())
        } else {
            Ok(None)
        };
    }

    let even = quickly(a, b, |a, b| a.checked_div(b).filter(|_| a % b == 0));
    let quotient = match even {
        Some(quotient) => quotient,
        None => nearest_ratio(&exact(a), &exact(b), wider(a, b))?,
    };

    Ok(Some(signed_like(quotient, a, b)))
}

pub fn remainder(a: &Number, b: &Number) -> Evaluated<Number> {
    if b.is_zero() || (a.is_zero() && !b.is_sign_negative()) {
        return Ok(a.clone());
    }

    if let Some(rest) = quickly(a, b, i64::checked_rem) {
        return Ok(rest.with_precision(a.precision()));
    }

    let rounded = |decimal: BigDecimal| {
        Float::of_ratio(&decimal, &BigDecimal::one(), a.precision()).decimal(0)
    };

    let times = Float::of_ratio(&exact(a), &exact(b), wider(a, b))
        .decimal(0)
        .with_scale_round(0, RoundingMode::Down);

    let multiple = rounded(exact(b) * rounded(times));
    nearest(&(exact(a) - multiple), a.precision())
}

/// Go's `%e`, without the sign.
pub fn scientific(decimal: &BigDecimal, places: usize) -> String {
    let (digits, exponent) = digits(&significant(decimal, places + 1, RoundingMode::HalfEven));
    let digits = format!("{digits}{}", "0".repeat(places + 1 - digits.len()));
    let (first, rest) = digits.split_at(1);
    let point = if places == 0 { "" } else { "." };
    format!("{first}{point}{rest}e{exponent:+03}")
}

/// Go's `%g`, without the sign: so many digits, or else as few as identify the number.
pub fn general(number: &Number, precision: Option<usize>) -> String {
    let shown = match precision {
        Some(count) => significant(&exact(number), count, RoundingMode::HalfEven),
        None => number.to_decimal(),
    };

    let (digits, exponent) = digits(&shown);
    if exponent < -4 || exponent >= precision.unwrap_or(6).max(1) as i64 {
        return scientific(&shown, digits.len() - 1);
    }

    shown.abs().normalized().to_plain_string()
}
