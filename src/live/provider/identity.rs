//! A stored object's identity, in the form that the installed provider takes.

use super::codec::encode;
use super::process::Process;
use super::proto::{self, Identity, Method, refusal};
use super::schemas::{ProviderSchemas, Versioned};
use crate::model::Value;
use crate::state::Stored;

#[derive(Debug, PartialEq)]
enum Preparation {
    Ready(Option<Identity>),
    NeedsUpgrade,
}

pub async fn current(
    process: &Process,
    schemas: &ProviderSchemas,
    stored: &Stored,
) -> Result<Option<Identity>, String> {
    let Some(identity) = &stored.wire.identity else {
        return Ok(None);
    };

    let type_name = stored.address.type_name();
    let version = stored.wire.identity_version;

    if let Preparation::Ready(ready) = prepare(identity, version, schemas.identity(type_name))? {
        return Ok(ready);
    }

    let raw = proto::RawState {
        json: serde_json::to_vec(identity).unwrap_or_default(),
        ..Default::default()
    };

    let request = proto::UpgradeRequest {
        type_name: type_name.to_owned(),
        version,
        raw: Some(raw),
    };

    let reply: proto::UpgradeIdentityResponse =
        process.call(Method::UpgradeIdentity, request).await?;
    refusal(&reply.diagnostics)?;

    Ok(reply.identity)
}

/// The Plugin Framework refuses to upgrade an identity that is current, so Terraform encodes that one itself.
fn prepare(
    identity: &Value,
    stored_version: i64,
    installed: Option<Versioned>,
) -> Result<Preparation, String> {
    let Some((schema, version)) = installed else {
        return Ok(Preparation::Ready(None));
    };

    if stored_version > version {
        return Err("its identity was written by a newer provider than the installed one".into());
    }

    if stored_version < version {
        return Ok(Preparation::NeedsUpgrade);
    }

    let data = Some(encode(identity, &schema)?);
    Ok(Preparation::Ready(Some(Identity { data })))
}

#[cfg(test)]
mod tests {
    use super::super::codec::decode;
    use super::*;

    fn schemas() -> ProviderSchemas {
        let attribute = |name: &str| proto::IdentityAttribute {
            name: name.into(),
            ty: "\"string\"".into(),
        };

        let schema = proto::IdentitySchema {
            version: 1,
            attributes: vec![attribute("name"), attribute("namespace")],
        };

        ProviderSchemas::new(proto::SchemaResponse {
            identities: [("x_release".to_owned(), schema)].into(),
            ..Default::default()
        })
    }

    fn prepared(type_name: &str, version: i64) -> Result<Preparation, String> {
        let identity = Value::object([("name", "web".into())]);
        prepare(&identity, version, schemas().identity(type_name))
    }

    #[test]
    fn a_current_identity_is_sent_whole_and_not_upgraded() {
        let Ok(Preparation::Ready(Some(sent))) = prepared("x_release", 1) else {
            panic!("it is not ready");
        };

        let (schema, _) = schemas().identity("x_release").unwrap();

        let whole = Value::object([("name", "web".into()), ("namespace", Value::Null)]);
        assert_eq!(decode(sent.data.as_ref(), &schema), Ok(whole));
    }

    #[test]
    fn an_older_identity_is_upgraded_and_a_newer_one_refused() {
        assert_eq!(prepared("x_release", 0), Ok(Preparation::NeedsUpgrade));
        assert!(prepared("x_release", 2).unwrap_err().contains("newer"));
    }

    #[test]
    fn a_provider_that_knows_no_identity_gets_none() {
        assert_eq!(prepared("x_other", 0), Ok(Preparation::Ready(None)));
    }
}
