//! Which Kubernetes object a resource stands for.

use crate::live::Layout;
use crate::model::Value;

const CORE: &str = "v1";
const APPS: &str = "apps/v1";
const BATCH: &str = "batch/v1";
const NETWORKING: &str = "networking.k8s.io/v1";
const RBAC: &str = "rbac.authorization.k8s.io/v1";
const ADMISSION: &str = "admissionregistration.k8s.io/v1";
const STORAGE: &str = "storage.k8s.io/v1";

/// A type's name without `kubernetes_` and its version, the API version, and the collection.
///
/// Every version of an API serves the same metadata, so one is enough for all versions of a type.
const TYPES: &[(&str, &str, &str)] = &[
    ("api_service", "apiregistration.k8s.io/v1", "apiservices"),
    ("cluster_role", RBAC, "clusterroles"),
    ("cluster_role_binding", RBAC, "clusterrolebindings"),
    ("config_map", CORE, "configmaps"),
    ("cron_job", BATCH, "cronjobs"),
    ("csi_driver", STORAGE, "csidrivers"),
    ("daemon_set", APPS, "daemonsets"),
    ("daemonset", APPS, "daemonsets"),
    ("default_service_account", CORE, "serviceaccounts"),
    ("deployment", APPS, "deployments"),
    ("endpoints", CORE, "endpoints"),
    (
        "horizontal_pod_autoscaler",
        "autoscaling/v1",
        "horizontalpodautoscalers",
    ),
    ("ingress", NETWORKING, "ingresses"),
    ("ingress_class", NETWORKING, "ingressclasses"),
    ("job", BATCH, "jobs"),
    ("limit_range", CORE, "limitranges"),
    (
        "mutating_webhook_configuration",
        ADMISSION,
        "mutatingwebhookconfigurations",
    ),
    ("namespace", CORE, "namespaces"),
    ("network_policy", NETWORKING, "networkpolicies"),
    ("persistent_volume", CORE, "persistentvolumes"),
    ("persistent_volume_claim", CORE, "persistentvolumeclaims"),
    ("pod", CORE, "pods"),
    ("pod_disruption_budget", "policy/v1", "poddisruptionbudgets"),
    ("priority_class", "scheduling.k8s.io/v1", "priorityclasses"),
    ("replication_controller", CORE, "replicationcontrollers"),
    ("resource_quota", CORE, "resourcequotas"),
    ("role", RBAC, "roles"),
    ("role_binding", RBAC, "rolebindings"),
    ("secret", CORE, "secrets"),
    ("service", CORE, "services"),
    ("service_account", CORE, "serviceaccounts"),
    ("stateful_set", APPS, "statefulsets"),
    ("storage_class", STORAGE, "storageclasses"),
    (
        "validating_webhook_configuration",
        ADMISSION,
        "validatingwebhookconfigurations",
    ),
];

const VERSION_SUFFIXES: [&str; 3] = ["_v1", "_v2", "_v2beta2"];

pub struct Object<'a> {
    pub layout: Layout,
    pub api_version: &'a str,
    pub collection: Collection<'a>,
    pub namespace: Option<&'a str>,
    pub name: &'a str,
    /// As the provider read it.
    metadata: &'a Value,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Collection<'a> {
    Named(&'static str),
    /// Only the server knows what it calls the objects of this kind.
    OfKind(&'a str),
}

impl<'a> Object<'a> {
    /// `None` for a type that is not a whole object, such as `kubernetes_labels`.
    pub fn of(type_name: &str, live: &'a Value) -> Option<Self> {
        match type_name.strip_prefix("kubernetes_")? {
            "manifest" => Self::of_manifest(live.get("object")?),
            name => Self::of_blocks(name, live),
        }
    }

    fn of_manifest(object: &'a Value) -> Option<Self> {
        let metadata = object.get("metadata")?;

        Some(Self {
            layout: Layout::Manifest,
            api_version: text_in(object, "apiVersion")?,
            collection: Collection::OfKind(text_in(object, "kind")?),
            namespace: text_in(metadata, "namespace"),
            name: text_in(metadata, "name")?,
            metadata,
        })
    }

    fn of_blocks(name: &str, live: &'a Value) -> Option<Self> {
        let unversioned = VERSION_SUFFIXES
            .iter()
            .find_map(|suffix| name.strip_suffix(suffix))
            .unwrap_or(name);

        let (_, api_version, collection) =
            TYPES.iter().find(|(known, ..)| *known == unversioned)?;
        let metadata = live.get("metadata")?.items().first()?;

        Some(Self {
            layout: Layout::Blocks,
            api_version,
            collection: Collection::Named(collection),
            namespace: text_in(metadata, "namespace"),
            name: text_in(metadata, "name")?,
            metadata,
        })
    }

    pub fn is_target_of(&self, autoscaler: &Value) -> bool {
        let target = |name: &str| text_in(autoscaler.get("spec")?.get("scaleTargetRef")?, name);

        // Every built-in kind that scales has a regular plural.
        let is_own_kind = |kind: &str| match self.collection {
            Collection::Named(name) => name.eq_ignore_ascii_case(&format!("{kind}s")),
            Collection::OfKind(own) => own == kind,
        };

        target("name") == Some(self.name) && target("kind").is_some_and(is_own_kind)
    }

    /// Whether the server's `metadata` is of the object and the values that the provider read, as far as it says.
    pub fn is_described_by(&self, metadata: &Value) -> bool {
        let agrees = |attribute: &str, field: &str| {
            let read = self
                .metadata
                .get(attribute)
                .filter(|read| !read.is_blank())?;
            Some(read.scalar_text() == metadata.get(field).and_then(Value::scalar_text))
        };

        // The version also moves with every change of status, so it counts only where there is no generation.
        let is_unchanged = agrees("generation", "generation")
            .or_else(|| agrees("resource_version", "resourceVersion"));

        agrees("uid", "uid").unwrap_or(true) && is_unchanged.unwrap_or(true)
    }
}

fn text_in<'a>(holder: &'a Value, name: &str) -> Option<&'a str> {
    holder.get(name)?.as_str().filter(|text| !text.is_empty())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_type_is_known_in_every_version_but_not_by_its_start() {
        let live = json!({"metadata": [{"name": "a"}]}).into();
        let collection = |type_name| Object::of(type_name, &live).map(|object| object.collection);

        for type_name in ["kubernetes_secret", "kubernetes_secret_v1"] {
            assert_eq!(collection(type_name), Some(Collection::Named("secrets")));
        }
        assert!(collection("kubernetes_horizontal_pod_autoscaler_v2beta2").is_some());
        assert_eq!(collection("kubernetes_secret_v1_data"), None);
        assert_eq!(collection("kubernetes_labels"), None);
    }

    #[test]
    fn an_autoscaler_names_its_target_by_kind_and_name() {
        let live = json!({"metadata": [{"name": "a"}]}).into();
        let object = Object::of("kubernetes_stateful_set_v1", &live).unwrap();
        let is_target = |kind: &str, name: &str| {
            let autoscaler = json!({"spec": {"scaleTargetRef": {"kind": kind, "name": name}}});
            object.is_target_of(&autoscaler.into())
        };

        assert!(is_target("StatefulSet", "a"));
        assert!(!is_target("StatefulSet", "b"));
        assert!(!is_target("Deployment", "a"));
    }

    #[test]
    fn metadata_of_another_object_or_a_later_change_does_not_describe_it() {
        let describes = |generation: u32, metadata: serde_json::Value| {
            let read =
                json!({"name": "a", "uid": "u", "generation": generation, "resource_version": "7"});
            let live = json!({"metadata": [read]}).into();
            let object = Object::of("kubernetes_service", &live).unwrap();
            object.is_described_by(&metadata.into())
        };

        assert!(describes(
            2,
            json!({"uid": "u", "generation": 2, "resourceVersion": "8"})
        ));
        assert!(!describes(2, json!({"uid": "v", "generation": 2})));
        assert!(!describes(2, json!({"uid": "u", "generation": 3})));
        assert!(describes(0, json!({"uid": "u", "resourceVersion": "7"})));
        assert!(!describes(0, json!({"uid": "u", "resourceVersion": "8"})));
    }
}
