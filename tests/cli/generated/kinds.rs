//! The kinds of block, and how each resource type takes a string and gives one.

use super::model::Attribute;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// A variable of the root module. Its value is its default.
    Variable,
    /// A variable of a called module. Its value is written in the call.
    Argument,
    Local,
    Output,
    Call,
    Resource(&'static Type),
    Data(&'static Type),
}

#[derive(PartialEq)]
pub struct Type {
    pub name: &'static str,
    /// `VALUE` stands for the block's expression, `NAME` for its name and `KEY` for its instance's key.
    pub arguments: &'static [&'static str],
    configured: &'static str,
    computed: &'static str,
}

/// Changes in place.
pub const UPDATED: Kind = Kind::Resource(&Type {
    name: "terraform_data",
    arguments: &["input = VALUE"],
    configured: "input",
    computed: "output",
});

pub const REPLACED: Kind = Kind::Resource(&Type {
    name: "terraform_data",
    arguments: &["triggers_replace = { value = VALUE }"],
    configured: "triggers_replace.value",
    computed: "id",
});

pub const NULL_RESOURCE: Kind = Kind::Resource(&Type {
    name: "null_resource",
    arguments: &["triggers = { value = VALUE }"],
    configured: r#"triggers["value"]"#,
    computed: "id",
});

pub const RANDOM_ID: Kind = Kind::Resource(&Type {
    name: "random_id",
    arguments: &["byte_length = 4", "keepers = { value = VALUE }"],
    configured: r#"keepers["value"]"#,
    computed: "hex",
});

pub const RANDOM_INTEGER: Kind = Kind::Resource(&Type {
    name: "random_integer",
    arguments: &["min = 1", "max = 1000", "seed = VALUE"],
    configured: "seed",
    computed: "id",
});

pub const WRITTEN_FILE: Kind = Kind::Resource(&Type {
    name: "local_file",
    arguments: &[r#"filename = "written/NAME-${KEY}.txt""#, "content = VALUE"],
    configured: "content",
    computed: "content_md5",
});

pub const NULL_DATA: Kind = Kind::Data(&Type {
    name: "null_data_source",
    arguments: &["inputs = { value = VALUE }"],
    configured: r#"inputs["value"]"#,
    computed: r#"outputs["value"]"#,
});

/// Its path waits for the block's expression, and is the same whatever that gives.
pub const READ_FILE: Kind = Kind::Data(&Type {
    name: "local_file",
    arguments: &[r#"filename = "read/NAME${substr(VALUE, 0, 0)}.txt""#],
    configured: "filename",
    computed: "content",
});

pub const REMOTE_STATE: Kind = Kind::Data(&Type {
    name: "terraform_remote_state",
    arguments: &[
        r#"backend = "local""#,
        r#"config = { path = "read/NAME${substr(VALUE, 0, 0)}.json" }"#,
    ],
    configured: "backend",
    computed: "outputs.value",
});

pub const ARCHIVE: Kind = Kind::Data(&Type {
    name: "archive_file",
    arguments: &[
        r#"type = "zip""#,
        r#"output_path = "archives/NAME-${KEY}.zip""#,
        r#"source_content_filename = "content.txt""#,
        r#"source_content = "holds ${VALUE}""#,
    ],
    configured: "output_path",
    computed: "output_sha",
});

impl Type {
    pub fn attribute(&self, attribute: Attribute) -> &'static str {
        match attribute {
            Attribute::Configured => self.configured,
            Attribute::Computed => self.computed,
        }
    }
}

impl Kind {
    /// What stands before the name in an address.
    pub fn prefix(self) -> String {
        match self {
            Self::Variable | Self::Argument => "var".into(),
            Self::Local => "local".into(),
            Self::Output => "output".into(),
            Self::Call => "module".into(),
            Self::Resource(resource) => resource.name.into(),
            Self::Data(source) => format!("data.{}", source.name),
        }
    }

    pub fn is_resource(self) -> bool {
        matches!(self, Self::Resource(_))
    }

    pub fn is_data(self) -> bool {
        matches!(self, Self::Data(_))
    }

    /// Whether it takes `count`, `for_each` and `depends_on`, and can be named in a `depends_on`.
    pub fn has_instances(self) -> bool {
        self.is_resource() || self.is_data() || self == Self::Call
    }

    /// These belong in the root module. The instances of a module would all write the same file.
    pub fn writes_a_file(self) -> bool {
        self == WRITTEN_FILE || self == ARCHIVE
    }
}
