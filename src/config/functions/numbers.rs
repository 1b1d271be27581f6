//! Numbers.

use std::cmp::Ordering;

use bigdecimal::num_bigint::{BigInt, Sign};
use bigdecimal::{BigDecimal, RoundingMode};

use super::signature::Param::{Any, Num};
use super::signature::{Call, Function, function};
use crate::config::lang::{Evaluated, Kind, Type, Val, arithmetic, limit};
use crate::model::Number;

/// Terraform's own limit.
const MAX_RANGE: usize = 1024;
const MAX_DIGITS: usize = 4096;

pub const FUNCTIONS: &[Function] = &[
    function("abs", &[Num], abs),
    function("ceil", &[Num], |call| round(call, RoundingMode::Ceiling)),
    function("floor", &[Num], |call| round(call, RoundingMode::Floor)),
    function("log", &[Num, Num], |call| {
        from_f64(log(to_f64(call, 0)?) / log(to_f64(call, 1)?))
    }),
    function("max", &[Num], |call| {
        extreme(call.args.iter().max_by(|a, b| a.set_order(b)))
    })
    .variadic(Num),
    function("min", &[Num], |call| {
        extreme(call.args.iter().min_by(|a, b| a.set_order(b)))
    })
    .variadic(Num),
    function("parseint", &[Any, Num], parseint),
    function("pow", &[Num, Num], pow),
    function("range", &[Num], range).optional(Num, 2),
    function("signum", &[Num], |call| {
        Ok(Number::from(call.int(0)?.signum()).into())
    }),
    function("sum", &[Any], sum),
];

fn abs(call: &Call) -> Evaluated<Val> {
    let number = call.number(0)?;
    if number.is_sign_negative() {
        return Ok(number.negated().into());
    }

    Ok(number.into())
}

fn round(call: &Call, mode: RoundingMode) -> Evaluated<Val> {
    let number = call.number(0)?;
    let whole = arithmetic::exact(&number).with_scale_round(0, mode);
    Ok(arithmetic::nearest(&whole, number.precision())?.into())
}

fn extreme(found: Option<&Val>) -> Evaluated<Val> {
    found.cloned().ok_or_else(|| "a number is required".into())
}

fn to_f64(call: &Call, index: usize) -> Evaluated<f64> {
    let number = call.number(index)?;
    let text = if number.is_zero() {
        number.to_string()
    } else {
        arithmetic::exact(&number).to_plain_string()
    };

    let float = text.parse().ok().filter(|float: &f64| float.is_finite());
    float.ok_or_else(|| format!("argument {} is too large", index + 1).into())
}

fn from_f64(float: f64) -> Evaluated<Val> {
    if float.is_nan() {
        return Err("the result is not a number".into());
    }

    let Ok(decimal) = BigDecimal::try_from(float) else {
        return Ok(Val::unknown("the result is infinite"));
    };

    let number = arithmetic::nearest(&decimal, f64::MANTISSA_DIGITS)?;
    if float == 0.0 && float.is_sign_negative() {
        return Ok(number.negated().into());
    }

    Ok(number.into())
}

/// A fraction from a half up to one, and the power of two that scales it to `float`, which is normal.
fn split(float: f64) -> (f64, i32) {
    let bits = float.to_bits();
    let fraction = f64::from_bits(bits & !(0x7ff << 52) | (1022 << 52));
    let exponent = (bits >> 52 & 0x7ff) as i32 - 1022;
    (fraction, exponent)
}

/// Go's logarithm is FreeBSD's, which the C library's differs from in the last place.
fn log(float: f64) -> f64 {
    libm::log(float)
}

/// Go multiplies a whole power out by squaring, which rounds differently from the C library's `pow`.
fn pow(call: &Call) -> Evaluated<Val> {
    let base = to_f64(call, 0)?;
    let power = to_f64(call, 1)?;
    if power.abs() == 0.5 {
        let root = base.sqrt();
        return from_f64(if power > 0.0 { root } else { 1.0 / root });
    }

    if base == 0.0 || base == 1.0 || (base < 0.0 && power.fract() != 0.0) {
        return from_f64(base.powf(power));
    }

    if power.fract() != 0.0 || power.abs() > 65536.0 || !base.is_normal() {
        return Ok(Val::unknown(
            "the last digits of this power depend on the processor that runs Terraform",
        ));
    }

    from_f64(whole_power(base, power))
}

fn whole_power(base: f64, power: f64) -> f64 {
    let (mut square, mut square_scale) = split(base);
    let mut product = 1.0;
    let mut scale = 0;
    let whole = power.abs() as u32;
    for bit in 0..u32::BITS - whole.leading_zeros() {
        if whole >> bit & 1 == 1 {
            product *= square;
            scale += square_scale;
        }

        let (fraction, carry) = split(square * square);
        square = fraction;
        square_scale = 2 * square_scale + carry;
    }

    if power < 0.0 {
        libm::ldexp(1.0 / product, -scale)
    } else {
        libm::ldexp(product, scale)
    }
}

fn parseint(call: &Call) -> Evaluated<Val> {
    const NOT_WHOLE: &str = "the string is not a whole number in this base";

    let Kind::String(text) = &call.args[0].kind else {
        return Err(call.mismatch(0, "a string").into());
    };

    let base = u8::try_from(call.int(1)?)
        .ok()
        .filter(|base| (2..=62).contains(base))
        .ok_or("the base must be from 2 to 62")?;

    let sign = if text.starts_with('-') {
        Sign::Minus
    } else {
        Sign::Plus
    };
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let digits: Vec<u8> = unsigned
        .bytes()
        .map(|byte| digit_value(byte, base))
        .collect::<Option<_>>()
        .ok_or(NOT_WHOLE)?;
    limit(digits.len(), MAX_DIGITS, "digits")?;
    if digits.is_empty() {
        return Err(NOT_WHOLE.into());
    }

    let whole = BigInt::from_radix_be(sign, &digits, base.into()).ok_or(NOT_WHOLE)?;
    let precision = whole.bits().max(64) as u32;
    Ok(arithmetic::nearest(&BigDecimal::from(whole), precision)?.into())
}

fn digit_value(byte: u8, base: u8) -> Option<u8> {
    match byte {
        b'0'..=b'9' => Some(byte - b'0'),
        b'a'..=b'z' => Some(byte - b'a' + 10),
        b'A'..=b'Z' if base > 36 => Some(byte - b'A' + 36),
        b'A'..=b'Z' => Some(byte - b'A' + 10),
        _ => None,
    }
}

fn range(call: &Call) -> Evaluated<Val> {
    let (mut next, end) = if call.args.len() == 1 {
        (0.into(), call.number(0)?)
    } else {
        (call.number(0)?, call.number(1)?)
    };
    let step = if call.args.len() == 3 {
        call.number(2)?
    } else {
        Number::from(if end < next { -1 } else { 1 })
    };

    let onward = if step < Number::from(0) {
        Ordering::Less
    } else {
        Ordering::Greater
    };
    if end.cmp(&next) == onward.reverse() {
        return Err("the step leads away from the end".into());
    }

    let mut items = Vec::new();
    while end.cmp(&next) == onward {
        if items.len() == MAX_RANGE {
            return Err(format!("the result would have more than {MAX_RANGE} elements").into());
        }

        items.push(next.clone().into());
        next = arithmetic::add(&next, &step)?;
    }

    Ok(Val::list(Type::Number, items))
}

fn sum(call: &Call) -> Evaluated<Val> {
    let (first, rest) = call.items(0)?.split_first().ok_or("the list is empty")?;

    let mut total = first.to_number()?;
    for item in rest {
        total = arithmetic::add(&total, &item.to_number()?)?;
    }

    Ok(total.into())
}
