//! The syntax tree.

use super::Span;
use crate::model::{Number, Str};

#[derive(Clone, Debug, Default)]
pub struct Body {
    pub attributes: Vec<Attribute>,
    pub blocks: Vec<Block>,
}

#[derive(Clone, Debug)]
pub struct Attribute {
    pub name: Str,
    pub value: std::sync::Arc<Expr>,
    /// From the name to the end of the value.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub kind: Str,
    pub labels: Vec<Str>,
    pub body: Body,
    /// From the kind to the closing brace.
    pub span: Span,
}

#[derive(Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum ExprKind {
    Null,
    Bool(bool),
    Number(Number),
    String(Str),
    Template(Vec<Part>),
    Tuple(Vec<Expr>),
    Object(Vec<(Expr, Expr)>),
    /// A name such as `var` or a loop variable, and the steps that follow it.
    Reference(Str, Vec<Traverse>),
    /// Steps from something other than a name.
    Traversal(Box<Expr>, Vec<Traverse>),
    Call {
        name: Str,
        args: Vec<Expr>,
        expand_last: bool,
    },
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<[Expr; 2]>),
    /// The condition and the two results.
    Conditional(Box<[Expr; 3]>),
    For(Box<For>),
}

#[derive(Debug)]
pub enum Traverse {
    Attr(Str),
    Index(Expr),
    /// Applies these steps to every element.
    Splat(Vec<Traverse>),
}

#[derive(Debug)]
pub struct For {
    pub key_name: Option<Str>,
    pub value_name: Str,
    pub collection: Expr,
    /// Present when the result is an object.
    pub key: Option<Expr>,
    pub value: Expr,
    pub grouping: bool,
    pub condition: Option<Expr>,
}

#[derive(Debug)]
pub enum Part {
    Text(String),
    Interpolation(Expr),
    If {
        condition: Expr,
        then: Vec<Part>,
        otherwise: Vec<Part>,
    },
    For {
        key_name: Option<Str>,
        value_name: Str,
        collection: Expr,
        body: Vec<Part>,
    },
}

pub use hcl_edit::expr::{BinaryOperator as BinaryOp, UnaryOperator as UnaryOp};

impl Expr {
    pub fn as_text(&self) -> Option<&Str> {
        if let ExprKind::String(text) = &self.kind {
            Some(text)
        } else {
            None
        }
    }
}

impl Body {
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes
            .iter()
            .find(|attribute| &*attribute.name == name)
    }

    pub fn value(&self, name: &str) -> Option<&Expr> {
        self.attribute(name).map(|attribute| &*attribute.value)
    }

    /// The value of an attribute that is a plain string.
    pub fn text(&self, name: &str) -> Option<&Str> {
        self.value(name)?.as_text()
    }

    /// The items of an attribute that is written in brackets.
    pub fn list(&self, name: &str) -> &[Expr] {
        if let Some(ExprKind::Tuple(items)) = self.value(name).map(|list| &list.kind) {
            items
        } else {
            &[]
        }
    }

    /// Whether an attribute is the literal `expected`, which Terraform also takes in quotes.
    pub fn flag_is(&self, name: &str, expected: bool) -> bool {
        matches!(self.value(name), Some(Expr { kind: ExprKind::Bool(flag), .. }) if *flag == expected)
            || self
                .text(name)
                .is_some_and(|text| **text == expected.to_string())
    }

    pub fn blocks_of<'a>(&'a self, kind: &str) -> impl Iterator<Item = &'a Block> {
        self.blocks.iter().filter(move |block| &*block.kind == kind)
    }
}

impl Block {
    /// The kind of block that this stands for: its own, or the label of a `dynamic` one.
    pub fn effective_kind(&self) -> &Str {
        self.labels
            .first()
            .filter(|_| &*self.kind == "dynamic")
            .unwrap_or(&self.kind)
    }
}

impl Expr {
    /// The expressions directly within it.
    pub fn children(&self) -> Vec<&Self> {
        fn in_steps(steps: &[Traverse]) -> Vec<&Expr> {
            let within = |step| match step {
                &Traverse::Attr(_) => Vec::new(),
                Traverse::Index(key) => vec![key],
                Traverse::Splat(each) => in_steps(each),
            };

            steps.iter().flat_map(within).collect()
        }

        fn in_parts(parts: &[Part]) -> Vec<&Expr> {
            let within = |part| match part {
                &Part::Text(_) => Vec::new(),
                Part::Interpolation(expr) => vec![expr],
                Part::If {
                    condition,
                    then,
                    otherwise,
                } => [vec![condition], in_parts(then), in_parts(otherwise)].concat(),
                Part::For {
                    collection, body, ..
                } => [vec![collection], in_parts(body)].concat(),
            };

            parts.iter().flat_map(within).collect()
        }

        match &self.kind {
            ExprKind::Null | ExprKind::Bool(_) | ExprKind::Number(_) | ExprKind::String(_) => {
                Vec::new()
            }
            ExprKind::Template(parts) => in_parts(parts),
            ExprKind::Tuple(items) | ExprKind::Call { args: items, .. } => items.iter().collect(),
            ExprKind::Object(members) => members
                .iter()
                .flat_map(|(key, value)| [key, value])
                .collect(),
            ExprKind::Reference(_, steps) => in_steps(steps),
            ExprKind::Traversal(base, steps) => [vec![&**base], in_steps(steps)].concat(),
            ExprKind::Unary(_, operand) => vec![operand],
            ExprKind::Binary(_, operands) => operands.iter().collect(),
            ExprKind::Conditional(parts) => parts.iter().collect(),
            ExprKind::For(each) => [&each.collection, &each.value]
                .into_iter()
                .chain(&each.key)
                .chain(&each.condition)
                .collect(),
        }
    }

    /// It refers to nothing, and calls nothing but the functions that only encode.
    pub fn is_constant(&self) -> bool {
        let is_plain = match &self.kind {
            ExprKind::Reference(..) => false,
            ExprKind::Call { name, .. } => {
                matches!(&**name, "jsonencode" | "yamlencode" | "tolist" | "toset")
            }
            _ => true,
        };

        is_plain && self.children().into_iter().all(Self::is_constant)
    }
}
