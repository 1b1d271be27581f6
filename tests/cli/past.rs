//! A root module with a past: a commit or a state version every day.

use std::fs::File;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::project::{Project, Run};

/// 1 March 2026, at noon.
const START: u64 = 1_772_366_400;
const DAY: u64 = 86_400;

pub struct Past {
    pub project: Project,
    day: u64,
    serial: u64,
    release: u64,
    /// By address, without the release.
    objects: Value,
    /// What every other object depends on.
    dependency: Option<&'static str>,
}

pub fn git(project: &Project, arguments: &str, time: Option<u64>) {
    let mut command = project.command("git");
    command
        .env("PATH", std::env::var("PATH").unwrap())
        .args(["-c", "user.name=t", "-c", "user.email=t@example.com"])
        .args(shlex::split(arguments).unwrap());

    if let Some(time) = time {
        command.env("GIT_COMMITTER_DATE", format!("{time} +0000"));
    }

    let run = Project::output(command);
    assert_eq!(run.code, 0, "git {arguments}: {}", run.err);
}

impl Past {
    /// It starts with one object that has nothing to do with the test, `x_release.r`, committed and applied.
    pub fn new() -> Self {
        let ignored = ".home/\nstates/\nplan.json\nterraform.tfstate*\n";
        let project = Project::new("")
            .env("PATH", &std::env::var("PATH").unwrap())
            .file(".gitignore", ignored);
        git(&project, "init -q", None);

        let past = Self {
            project,
            day: 0,
            serial: 1,
            release: 0,
            objects: json!({}),
            dependency: None,
        };
        past.release()
    }

    pub fn file(mut self, name: &str, text: &str) -> Self {
        self.project = self.project.file(name, text);
        self
    }

    pub fn with_dependency(mut self, block: &'static str) -> Self {
        self.dependency = Some(block);
        self
    }

    /// Gives `x_thing.a` these arguments, and commits that.
    pub fn configure(self, arguments: &str) -> Self {
        self.file("main.tf", &block(arguments)).commit()
    }

    pub fn commit(mut self) -> Self {
        self.day += 1;
        git(&self.project, "add -A", None);
        git(
            &self.project,
            "commit -q --allow-empty -m c",
            Some(self.now()),
        );
        self
    }

    fn now(&self) -> u64 {
        START + self.day * DAY
    }

    /// Writes a state version in which `x_thing.a` has these attributes.
    pub fn store(self, attributes: Value) -> Self {
        self.store_all(json!({"x_thing.a": attributes}))
    }

    /// The same for some objects, by address. A null takes one out.
    pub fn store_all(mut self, changed: Value) -> Self {
        let objects = self.objects.as_object_mut().unwrap();
        objects.extend(changed.as_object().unwrap().clone());
        objects.retain(|_, attributes| !attributes.is_null());

        self.day += 1;
        self.serial += 1;
        let all = self.all_objects();
        self.project = self.project.state(all);

        let mut state: Value =
            serde_json::from_str(&self.project.read("terraform.tfstate")).unwrap();
        state["serial"] = self.serial.into();
        state["lineage"] = "one".into();
        for resource in state["resources"].as_array_mut().unwrap() {
            if resource["type"] != "x_thing" {
                resource["instances"][0]["dependencies"] = json!(Vec::from_iter(self.dependency));
            }
        }

        let time = SystemTime::UNIX_EPOCH + Duration::from_secs(self.now());
        for name in [
            "terraform.tfstate".into(),
            format!("states/{}.json", self.serial),
        ] {
            self = self.file(&name, &state.to_string());
            let file = File::options().write(true).open(self.project.path(name));
            file.unwrap().set_modified(time).unwrap();
        }

        self
    }

    fn all_objects(&self) -> Value {
        let mut all = self.objects.clone();
        all["x_release.r"] = json!({"n": self.release});
        all
    }

    /// Commits an edit of the other object, and stores it.
    pub fn release(self) -> Self {
        self.release_with(json!({}))
    }

    /// The same, in a version that also changes some objects.
    pub fn release_with(mut self, changed: Value) -> Self {
        self.release += 1;
        let release = self.release;
        self.commit_release(release).store_all(changed)
    }

    /// Stores the next release, which no commit has yet.
    pub fn apply_release(mut self) -> Self {
        self.release += 1;
        self.store_all(json!({}))
    }

    pub fn commit_release(self, release: u64) -> Self {
        let text = format!("resource \"x_release\" \"r\" {{\n  n = {release}\n}}\n");
        self.file("release.tf", &text).commit()
    }

    /// Writes a plan that gives `x_thing.a` the attributes `planned`. Live is as stored.
    pub fn plan(self, planned: Value) -> Project {
        let live = self.objects["x_thing.a"].clone();
        self.plan_from(live, planned)
    }

    pub fn plan_from(self, live: Value, planned: Value) -> Project {
        self.plan_of("x_thing.a", live, planned)
    }

    pub fn plan_of(self, address: &str, live: Value, planned: Value) -> Project {
        let all = self.all_objects();
        let unchanged = all.as_object().unwrap().iter();
        let mut sides: Value = unchanged
            .map(|(address, stored)| (address.clone(), json!([stored, stored, stored])))
            .collect();
        sides[address] = json!([all[address], live, planned]);

        let plan = Project::new("").planned(sides).read("plan.json");
        self.project.file("plan.json", plan)
    }
}

pub fn block(arguments: &str) -> String {
    format!("resource \"x_thing\" \"a\" {{\n  {arguments}\n}}\n")
}

pub fn audit(project: &Project, flags: &str) -> Run {
    project.offline(&format!(
        "audit --format json --state-history states {flags}"
    ))
}

pub fn history(run: &Run) -> String {
    run.json()["findings"][0]["history"]
        .as_str()
        .unwrap()
        .into()
}
