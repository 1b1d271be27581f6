//! `terraform_remote_state`, which is read through our own backends.

use crate::config::Instance;
use crate::live::api::Context;
use crate::model::{Action, Path, Step, Str, Unknown, Value};
use crate::state::{Change, Output, read_outputs};
use crate::system::Settings;

fn argument(instance: &Instance, name: &str) -> Value {
    instance.value.get(name).cloned().unwrap_or_default()
}

fn with_outputs(instance: &Instance, outputs: Value) -> Value {
    let names = ["backend", "config", "defaults", "workspace"];
    let arguments = names.map(|name| (name, argument(instance, name)));

    Value::object(arguments.into_iter().chain([("outputs", outputs)]))
}

pub fn postponed(instance: &Instance) -> Value {
    with_outputs(instance, Unknown::AfterApply.into())
}

pub async fn read(instance: &Instance, context: &Context) -> Result<Change, String> {
    let backend = argument(instance, "backend");
    let kind = backend.as_str().ok_or("it names no backend")?;
    let workspace = argument(instance, "workspace");
    let settings = Settings {
        block: &argument(instance, "config"),
        env: &context.env,
        dir: &context.dir,
    };

    let workspace = workspace.as_str().unwrap_or("default");
    let mut outputs = read_outputs(kind, settings, workspace, &context.network).await?;

    for (name, value) in argument(instance, "defaults").entries() {
        outputs.entry(name.clone()).or_insert_with(|| Output {
            value: value.clone(),
            ty: Value::Null,
            sensitive: false,
        });
    }

    let each = |part: fn(&Output) -> &Value| {
        Value::object(
            outputs
                .iter()
                .map(|(name, output)| (name.clone(), part(output).clone())),
        )
    };

    let ty = Value::array(["object".into(), each(|output| &output.ty)]);
    let result = with_outputs(instance, each(|output| &output.value));

    let path = |name: &Str| Path::attr("outputs").child(Step::Attr(name.clone()));
    let sensitive = outputs.iter().filter(|(_, output)| output.sensitive);

    Ok(Change {
        sensitive: sensitive.map(|(name, _)| path(name)).collect(),
        types: [("outputs".into(), ty)].into_iter().collect(),
        ..Change::new(Action::NoOp, instance.provider.source.clone(), result)
    })
}
