use std::sync::Arc;

use serde_json::{Value as Json, json};

use crate::diagnose::causes::sample::{Sample, instance};
use crate::diagnose::{Configured, Finding, Neighbours, Outlook, Subject, Undetermined, diagnose};
use crate::model::{Path, Schema, Shape, Unknown, Value};
use crate::state::Stored;

const NONE: [&str; 0] = [];

/// An `x_thing` whose id is `t-1`. It configures nothing, its plan is empty, and every attribute is optional and computed.
struct Thing {
    subject: Subject,
    others: Vec<Arc<Stored>>,
    leaving: Vec<Arc<Stored>>,
}

fn shape_of(value: &Json) -> Shape {
    match value {
        Json::Array(items) => {
            let element = items.first().map_or(Shape::String, shape_of);
            Shape::collection("set", element)
        }
        Json::Object(members) => {
            let member =
                |(name, value): (&String, &Json)| (name[..].into(), shape_of(value).into());
            Shape::Object(members.iter().map(member).collect())
        }
        _ => Shape::String,
    }
}

fn thing(name: &str, state: Json, live: Json) -> Thing {
    let shape = match live {
        Json::Object(_) => Shape::collection("map", Shape::String),
        _ => shape_of(&live),
    };

    let attribute = Schema {
        computed: true,
        ..shape.into()
    };

    let [state, live] = [state, live].map(|value| json!({"id": "t-1", name: value}));
    let mut subject = None;
    Sample::new(state, live.clone(), live)
        .configured(json!({}))
        .with(|sample| subject = Some(sample.clone()));

    let mut subject = subject.unwrap();
    subject.kind.schema = Some(Arc::new(
        Shape::Object([(name.into(), attribute)].into()).into(),
    ));

    Thing {
        subject,
        others: Vec::new(),
        leaving: Vec::new(),
    }
}

impl Thing {
    fn other(&self, type_name: &str, attributes: Json) -> Arc<Stored> {
        Arc::new(Stored {
            address: instance(type_name, json!({})).address,
            attributes: attributes.into(),
            ..Stored::clone(self.subject.stored.as_ref().unwrap())
        })
    }

    fn beside(mut self, type_name: &str, attributes: Json) -> Self {
        self.others.push(self.other(type_name, attributes));
        self
    }

    fn beside_leaving(mut self, type_name: &str, attributes: Json) -> Self {
        self.leaving.push(self.other(type_name, attributes));
        self
    }

    fn configured(mut self, arguments: Json) -> Self {
        self.subject.config = Configured::Present(Arc::new(instance("x_thing", arguments)));
        self
    }

    /// As a provider plans it when `name` depends on a variable without a value.
    fn with_unknown(mut self, name: &str) -> Self {
        let why = Arc::new(Unknown::Variable("v".into()));
        let mut instance = instance("x_thing", json!({}));
        instance.value = Value::object([(name, Value::Unknown(why.clone()))]);
        self.subject.config = Configured::Present(Arc::new(instance));

        let change = Arc::make_mut(self.subject.plan.change.as_mut().unwrap());
        change.uncompared = Some(vec![(Path::attr(name), why)]);
        self
    }

    fn undetermined(mut self) -> Self {
        self.subject.config = Configured::Undetermined(Undetermined::NoConfiguration);
        self
    }

    fn without_plan(mut self) -> Self {
        self.subject.plan.change = None;
        self
    }

    fn without_schema(mut self) -> Self {
        self.subject.kind.schema = None;
        self
    }

    fn with_flags(mut self, change: impl Fn(&mut Schema)) -> Self {
        let schema = Arc::make_mut(self.subject.kind.schema.as_mut().unwrap());
        if let Shape::Object(members) = &mut schema.shape {
            members.values_mut().for_each(change);
        }

        self
    }

    fn findings(mut self) -> Vec<Finding> {
        let neighbours = Neighbours::new(self.others.into_iter(), Vec::new());
        self.subject.context.neighbours =
            Arc::new(neighbours.and_leaving(self.leaving.into_iter()));

        diagnose(&self.subject).findings
    }

    fn paths(self) -> Vec<String> {
        let path = |finding: &Finding| finding.path().to_string();
        self.findings().iter().map(path).collect()
    }

    fn outlooks(self) -> Vec<Outlook> {
        let outlook = |finding: &Finding| finding.outlook;
        self.findings().iter().map(outlook).collect()
    }
}

fn changed(name: &str, state: &str, live: &str) -> Thing {
    thing(name, json!(state), json!(live))
}

#[test]
fn a_change_to_what_is_unset_is_drift_that_is_not_planned() {
    let findings = changed("tier", "small", "large").findings();

    assert_eq!(findings.len(), 1);
    assert_eq!(findings[0].outlook, Outlook::LeftAlone);
    assert!(!findings[0].is_planned());
}

#[test]
fn what_cannot_be_configured_or_is_ignored_is_no_drift() {
    let tier = || changed("tier", "small", "large");
    let ignoring = |name: &str| json!({"lifecycle": {"ignore_changes": [name]}});

    assert_eq!(tier().with_flags(|it| it.read_only = true).paths(), NONE);
    assert_eq!(tier().configured(ignoring("tier")).paths(), NONE);
    assert_eq!(tier().configured(ignoring("size")).paths(), ["tier"]);
}

#[test]
fn without_a_schema_what_a_plan_leaves_alone_may_be_computed_only() {
    let tier = || changed("tier", "small", "large").without_schema();

    assert_eq!(tier().paths(), NONE);
    assert_eq!(tier().undetermined().paths(), NONE);
    assert_eq!(tier().undetermined().without_plan().paths(), ["tier"]);
}

#[test]
fn without_a_plan_only_a_computed_attribute_is_known_to_stay() {
    let rules = || thing("rule", json!([]), json!([{"port": "22"}])).without_plan();

    assert_eq!(rules().outlooks(), [Outlook::LeftAlone]);
    assert_eq!(
        rules().with_flags(|it| it.block = true).outlooks(),
        [Outlook::Unknown]
    );
}

#[test]
fn an_unknown_configuration_leaves_the_outcome_open() {
    let tier = || changed("tier", "small", "large");

    assert_eq!(tier().with_unknown("tier").outlooks(), [Outlook::Unknown]);
    assert_eq!(
        tier().undetermined().without_plan().outlooks(),
        [Outlook::Unknown]
    );
    assert_eq!(tier().undetermined().outlooks(), [Outlook::LeftAlone]);
}

#[test]
fn a_removal_counts_only_where_it_may_be_configured() {
    let members = || thing("members", json!(["al", "bo"]), json!(["al"]));

    assert_eq!(members().paths(), NONE);
    assert_eq!(members().with_unknown("members").paths(), ["members[1]"]);
    assert_eq!(
        thing("encrypted", json!(true), json!(false)).paths(),
        ["encrypted"]
    );
}

#[test]
fn another_form_of_the_same_value_is_no_drift() {
    for (name, state, live) in [
        ("members", json!(null), json!([])),
        ("tags", json!(null), json!({})),
        ("members", json!(["al", "bo"]), json!(["bo", "al"])),
        ("logging", json!([]), json!([{"enabled": false}])),
        ("ttl", json!("1h"), json!("3600")),
        ("policy", json!(r#"{"a": 1}"#), json!(r#"{"a":1}"#)),
    ] {
        let paths = thing(name, state, live).with_unknown(name).paths();
        assert_eq!(paths, NONE, "{name}");
    }

    let policy = changed("policy", r#"{"a": 1}"#, r#"{"a":2}"#);
    assert_eq!(policy.with_unknown("policy").paths(), ["policy"]);
}

#[test]
fn a_new_order_counts_where_the_first_wins() {
    let reordered = |name: &str| {
        thing(name, json!(["a", "b"]), json!(["b", "a"]))
            .with_flags(|it| it.shape = Shape::collection("list", Shape::String))
            .with_unknown(name)
    };

    assert_eq!(reordered("dns_servers").paths(), ["dns_servers"]);
    assert_eq!(reordered("scopes").paths(), NONE);
}

#[test]
fn a_service_keeps_its_own_books() {
    for (name, state, live) in [
        ("status", "creating", "available"),
        ("engine_version", "15.4", "15.10"),
        ("private_ip", "", "10.0.0.7"),
        ("etag", "a", "b"),
    ] {
        assert_eq!(changed(name, state, live).paths(), NONE, "{name}");

        let configured = changed(name, state, live).with_unknown(name);
        assert_eq!(configured.paths(), [name]);
    }
}

#[test]
fn a_setting_under_a_like_name_is_no_bookkeeping() {
    for (name, state, live) in [
        ("acceleration_status", json!(""), json!("Enabled")),
        ("engine_version", json!("15.4"), json!("14.9")),
        ("min_tls_version", json!("1.2"), json!("1.3")),
        ("assign_public_ip", json!(false), json!(true)),
    ] {
        assert_eq!(thing(name, state, live).paths(), [name]);
    }
}

#[test]
fn a_clusters_own_keys_and_secrets_stay_apart_from_a_persons() {
    let annotations = json!({"pv.kubernetes.io/bind-completed": "yes", "status": "mine"});
    let annotated = thing("annotations", json!(null), annotations);
    assert_eq!(annotated.paths(), [r#"annotations["status"]"#]);

    let secrets = json!([{"name": "ci-token-x7k2p"}, {"name": "root-password"}]);
    assert_eq!(thing("secret", json!([]), secrets).paths(), ["secret[1]"]);
}

#[test]
fn an_attached_address_sets_the_flag_that_shows_one() {
    let name = "associate_public_ip_address";
    let beside = |type_name: &str| {
        thing(name, json!(false), json!(true)).beside(type_name, json!({"instance": "t-1"}))
    };

    assert_eq!(beside("x_eip").paths(), NONE);
    assert_eq!(beside("x_alarm").paths(), [name]);
}

#[test]
fn an_autoscaler_sets_the_count_within_its_bounds() {
    let scaled = |live: u32| {
        let scaler = json!({"target": "t-1", "min_capacity": 1, "max_capacity": 6});
        thing("desired_count", json!(2), json!(live)).beside("x_autoscaler", scaler)
    };

    assert_eq!(scaled(5).paths(), NONE);
    assert_eq!(scaled(9).paths(), ["desired_count"]);
}

#[test]
fn a_member_beside_a_declared_one_shows() {
    let members = || thing("members", json!([]), json!(["al", "bo"]));
    let declared = json!({"id": "t-1", "members": ["al"]});

    let staying = members().beside("x_thing_members", declared.clone());
    assert_eq!(staying.paths(), ["members[1]"]);

    let leaving = members().beside_leaving("x_thing_members", declared);
    assert_eq!(leaving.paths(), ["members[1]"]);

    let mere_user = members().beside("x_alarm", json!({"target": "t-1", "notify": "al"}));
    assert_eq!(mere_user.paths(), ["members[0]", "members[1]"]);
}

#[test]
fn an_object_that_joins_another_is_listed_by_it() {
    let beside = |node: Json| thing("peers", json!([]), json!(["n-1"])).beside("x_node", node);

    assert_eq!(beside(json!({"id": "n-1", "cluster": "t-1"})).paths(), NONE);
    assert_eq!(
        beside(json!({"id": "n-1", "arn": "node/t-1"})).paths(),
        ["peers[0]"]
    );
}

#[test]
fn a_part_stands_for_the_setting_that_it_is_named_after() {
    let beside = |name: &str, type_name: &str| {
        changed(name, "", "anything").beside(type_name, json!({"id": "t-1", "thing": "t-1"}))
    };

    assert_eq!(beside("policy", "x_thing_policy").paths(), NONE);
    assert_eq!(
        beside("request_payer", "x_thing_request_payment_configuration").paths(),
        NONE
    );
    assert_eq!(
        beside("policy", "x_thing_redrive_policy").paths(),
        ["policy"]
    );
    assert_eq!(
        beside("redrive_policy", "x_thing_policy").paths(),
        ["redrive_policy"]
    );
}

#[test]
fn an_attachment_need_not_hold_the_details_of_what_it_attaches() {
    let disks = json!([
        {"device": "sdh", "volume": "v-1", "kind": "ssd"},
        {"device": "sdi", "volume": "v-2", "kind": "ssd"},
    ]);

    let attachment = json!({"machine": "t-1", "device": "sdh", "volume": "v-1"});
    let machine = thing("disk", json!([]), disks).beside("x_volume_attachment", attachment);
    assert_eq!(machine.paths(), ["disk[1]"]);
}

#[test]
fn several_rules_declare_one_element_between_them() {
    let declared =
        |range: &str| json!({"group": "t-1", "from_port": 443, "ip_protocol": "6", "range": range});
    let ingress = |port: u32, protocol: &str, ranges: &[&str]| {
        let live = json!([{"from_port": port, "protocol": protocol, "ranges": ranges}]);

        thing("ingress", json!([]), live)
            .beside("x_ingress_rule", declared("a"))
            .beside("x_ingress_rule", declared("b"))
            .beside("x_egress_rule", declared("c"))
            .paths()
    };

    assert_eq!(ingress(443, "tcp", &["a", "b"]), NONE);
    assert_eq!(ingress(443, "tcp", &["a", "b", "z"]), ["ingress[0]"]);
    assert_eq!(ingress(443, "tcp", &["c"]), ["ingress[0]"]);
    assert_eq!(ingress(443, "udp", &["a"]), ["ingress[0]"]);
    assert_eq!(ingress(0, "tcp", &["a"]), ["ingress[0]"]);
}

#[test]
fn a_flag_can_give_a_rules_direction() {
    let beside = |name: &str, is_egress: bool| {
        let rule = json!({"acl": "t-1", "rule_number": 100, "egress": is_egress});
        thing(name, json!([]), json!([{"rule_no": 100}])).beside("x_thing_rule", rule)
    };

    assert_eq!(beside("egress", true).paths(), NONE);
    assert_eq!(beside("ingress", false).paths(), NONE);
    assert_eq!(beside("ingress", true).paths(), ["ingress[0]"]);
}

#[test]
fn a_range_that_is_declared_for_another_port_shows_in_a_stored_rule() {
    let rule = |ranges: &[&str]| json!([{"port": 22, "protocol": "tcp", "ranges": ranges}]);
    let declared = |port: u32, range: &str| json!({"group": "t-1", "port": port, "protocol": "tcp", "range": range});

    let group = thing("ingress", rule(&["a"]), rule(&["a", "b", "c"]))
        .beside("x_ingress_rule", declared(22, "a"))
        .beside("x_ingress_rule", declared(22, "b"))
        .beside("x_ingress_rule", declared(443, "c"));

    assert_eq!(group.paths(), ["ingress[0].ranges[2]"]);
}

#[test]
fn a_link_to_the_parent_or_a_stray_flag_declares_nothing() {
    let link = json!({"thing": "t-1", "force": true});
    let beside = |element: Json| {
        thing("part", json!([]), json!([element])).beside("x_thing_attachment", link.clone())
    };

    assert_eq!(
        beside(json!({"name": "t-1", "text": "a"})).paths(),
        ["part[0]"]
    );
    assert_eq!(beside(json!({"enabled": true})).paths(), ["part[0]"]);
}
