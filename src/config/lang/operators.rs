//! Unary and binary operators.

use super::{EvalError, Evaluated, Kind, Type, Val, arithmetic, convert};
use crate::config::syntax::{BinaryOp, UnaryOp};

pub fn unary(op: UnaryOp, operand: &Val) -> Evaluated<Val> {
    let result = match op {
        _ if operand.is_unknown() => operand.clone(),
        UnaryOp::Not => (!operand.to_bool()?).into(),
        UnaryOp::Neg => operand.to_number()?.negated().into(),
    };

    Ok(result.marked(operand.sensitive))
}

pub fn binary(op: BinaryOp, operands: &[Evaluated<Val>; 2]) -> Evaluated<Val> {
    let sensitive = || operands.iter().flatten().any(Val::holds_sensitive);

    if matches!(op, BinaryOp::And | BinaryOp::Or)
        && let Some(result) = short_circuit(op, operands)?
    {
        return Ok(result.marked(sensitive()));
    }

    let left = operands[0].as_ref().map_err(EvalError::clone)?;
    let right = operands[1].as_ref().map_err(EvalError::clone)?;
    Ok(apply(op, left, right)?.marked(sensitive()))
}

/// One side can decide `&&` or `||` alone, and then the other may be unknown or an error, but not of a wrong type.
fn short_circuit(op: BinaryOp, operands: &[Evaluated<Val>; 2]) -> Evaluated<Option<Val>> {
    let decider = op == BinaryOp::Or;
    let sides = operands
        .iter()
        .flatten()
        .map(|val| convert(val, &Type::Bool))
        .collect::<Evaluated<Vec<_>>>()?;

    // Null counts as false here, so it decides `&&`.
    let decides =
        |side: &Val| !side.is_unknown() && matches!(side.kind, Kind::Bool(true)) == decider;
    if sides.iter().any(decides) {
        return Ok(Some(decider.into()));
    }

    if let Some(unknown) = Val::unknown_among(&sides) {
        return Ok(Some(unknown));
    }

    // What we refused to work out might have decided it.
    for operand in operands {
        if let Err(error) = operand
            && !error.catchable
        {
            return Err(error.clone());
        }
    }

    Ok(None)
}

fn apply(op: BinaryOp, left: &Val, right: &Val) -> Evaluated<Val> {
    if let BinaryOp::Eq | BinaryOp::NotEq = op {
        return Ok(match equality(left, right) {
            Ok(equal) if op == BinaryOp::Eq => equal.into(),
            Ok(equal) => (!equal).into(),
            Err(unknown) => unknown,
        });
    }

    if let Some(unknown) = Val::unknown_among([left, right]) {
        return Ok(unknown);
    }

    if let BinaryOp::And | BinaryOp::Or = op {
        // Neither side decided it, so the two are the same.
        return Ok((left.to_bool()? & right.to_bool()?).into());
    }

    let left = left.to_number()?;
    let right = right.to_number()?;
    match op {
        BinaryOp::Less => Ok(arithmetic::compare(&left, &right).is_lt().into()),
        BinaryOp::LessEq => Ok(arithmetic::compare(&left, &right).is_le().into()),
        BinaryOp::Greater => Ok(arithmetic::compare(&left, &right).is_gt().into()),
        BinaryOp::GreaterEq => Ok(arithmetic::compare(&left, &right).is_ge().into()),
        BinaryOp::Plus => arithmetic::add(&left, &right).map(Val::from),
        BinaryOp::Minus => arithmetic::add(&left, &right.negated()).map(Val::from),
        BinaryOp::Mul => arithmetic::multiply(&left, &right).map(Val::from),
        BinaryOp::Div => match arithmetic::divide(&left, &right)? {
            Some(quotient) => Ok(quotient.into()),
            None => Ok(Val::unknown("a division by zero gives infinity")),
        },
        _ => arithmetic::remainder(&left, &right).map(Val::from),
    }
}

/// Whether two values are equal, or else the unknown that keeps it open.
pub fn equality(left: &Val, right: &Val) -> Result<bool, Val> {
    if (left.is_null() || right.is_null()) && !left.is_unknown() && !right.is_unknown() {
        return Ok(left.is_null() && right.is_null());
    }

    if let Some(unknown) = Val::unknown_within([left, right]) {
        return Err(unknown);
    }

    if let (Kind::Number(left), Kind::Number(right)) = (&left.kind, &right.kind) {
        return Ok(arithmetic::equal(left, right));
    }

    let holds_untyped = |val: &Val| val.find(&|part| part.untyped).is_some();
    if left.set_order(right).is_eq() && (holds_untyped(left) || holds_untyped(right)) {
        return Err(Val::unknown(
            "comparing this collection needs its type from the provider's schema",
        ));
    }

    Ok(left.equals(right))
}
