//! Calls a function that a provider defines.

use super::codec::{decode, encode_typed, type_in};
use super::process::Process;
use super::proto::{self, DynamicValue, Method, Parameter};
use super::schemas::{ProviderSchemas, of_type};
use crate::config::CallError;
use crate::model::{Schema, Shape, Typed, Value, conform};

pub async fn call(
    process: &Process,
    schemas: &ProviderSchemas,
    name: &str,
    args: &[Typed],
) -> Result<Typed, CallError> {
    let unavailable = |why: &str| CallError::Unavailable(why.into());
    let function = schemas.response.functions.get(name);
    let function =
        function.ok_or_else(|| unavailable("the installed provider does not have it"))?;

    let result_type = function.result.as_ref();
    let result_type: Value = result_type
        .and_then(|result| serde_json::from_slice(&result.ty).ok())
        .ok_or_else(|| unavailable("its type cannot be read"))?;

    let request = proto::CallRequest {
        name: name.to_owned(),
        arguments: arguments(function, args).ok_or(CallError::Rejected)?,
    };

    let reply = process.call(Method::CallFunction, request).await;
    let reply: proto::CallResponse = reply.map_err(CallError::Unavailable)?;
    if reply.error.is_some() {
        return Err(CallError::Rejected);
    }

    let schema = Schema::from(Shape::from_type(&result_type));
    let value = decode(reply.result.as_ref(), &schema).map_err(CallError::Unavailable)?;
    let ty = if schema.is_dynamic() {
        reply.result.as_ref().and_then(type_in)
    } else {
        Some(result_type)
    };

    Ok(Typed { value, ty })
}

/// `None` if they do not fit the parameters.
fn arguments(function: &proto::Function, args: &[Typed]) -> Option<Vec<DynamicValue>> {
    if args.len() < function.parameters.len() {
        return None;
    }

    let encoded = |(position, arg): (usize, &Typed)| {
        let parameter = function.parameters.get(position);
        argument(parameter.or(function.variadic.as_ref())?, arg)
    };

    args.iter().enumerate().map(encoded).collect()
}

fn argument(parameter: &Parameter, arg: &Typed) -> Option<DynamicValue> {
    if arg.value.is_null() && !parameter.allows_null {
        return None;
    }

    let schema = of_type(&parameter.ty)?;
    let converted = Typed {
        value: conform(&arg.value, None, Some(&schema)),
        ty: arg.ty.clone(),
    };

    encode_typed(&converted, &schema).ok()
}
