//! Changes of type and of marks.

use super::signature::Param::{Nullable, Spare};
use super::signature::{Call, Function, function};
use crate::config::lang::{Evaluated, Type, Val, convert};

pub const FUNCTIONS: &[Function] = &[
    function("ephemeralasnull", &[Spare], ephemeralasnull).sees_marks(),
    function("issensitive", &[Nullable], |call| {
        Ok(call.args[0].sensitive.into())
    })
    .sees_marks(),
    function("nonsensitive", &[Spare], |call| {
        Ok(Val {
            sensitive: false,
            ..call.args[0].clone()
        })
    })
    .sees_marks(),
    function("sensitive", &[Spare], |call| {
        Ok(call.args[0].clone().marked(true))
    })
    .sees_marks(),
    function("tobool", &[Nullable], |call| {
        convert(&call.args[0], &Type::Bool)
    })
    .shallow(),
    function("tolist", &[Nullable], |call| {
        convert(&call.args[0], &Type::list(Type::Any))
    })
    .shallow(),
    function("tomap", &[Nullable], |call| {
        convert(&call.args[0], &Type::map(Type::Any))
    })
    .shallow(),
    function("tonumber", &[Nullable], |call| {
        convert(&call.args[0], &Type::Number)
    })
    .shallow(),
    function("toset", &[Nullable], |call| {
        convert(&call.args[0], &Type::set(Type::Any))
    })
    .shallow(),
    function("tostring", &[Nullable], |call| {
        convert(&call.args[0], &Type::String)
    })
    .shallow(),
];

/// Values have no ephemeral mark here. An ephemeral one is unknown or sensitive, so only a marked part is in doubt.
fn ephemeralasnull(call: &Call) -> Evaluated<Val> {
    let val = &call.args[0];
    if val.holds_sensitive() {
        return Ok(
            Val::unknown("ephemeralasnull() was given a secret that may be ephemeral").marked(true),
        );
    }

    Ok(val.clone())
}
