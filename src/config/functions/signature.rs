//! What all functions share: the count, types, nulls, unknowns and marks of their arguments.

use crate::config::lang::{
    Eval, Evaluated, Kind, MAX_ELEMENTS, MAX_TEXT, Type, Val, convert, limit,
};
use crate::model::{Entries, Number, Str};

/// What an argument is converted to. Only the last two may be null.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Param {
    Text,
    Num,
    Texts,
    Bools,
    TextsByKey,
    List,
    Set,
    Any,
    Nullable,
    /// The function may not need it, so it may also be unknown.
    Spare,
}

/// How deep into its arguments a function looks.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    /// An unknown or a mark at any depth passes to the result.
    Whole,
    /// A mark at any depth passes to the result, but the function deals with nested unknowns.
    Marks,
    /// Nested values are only handed on, with their own marks, so nothing is scanned.
    Surface,
    /// The function places marks itself.
    Nothing,
}

type Body = fn(&Call) -> Evaluated<Val>;

pub struct Function {
    pub name: &'static str,
    params: &'static [Param],
    /// The type of arguments beyond `params`.
    extra_param: Param,
    most_extra: usize,
    reach: Reach,
    body: Body,
}

pub const fn function(name: &'static str, params: &'static [Param], body: Body) -> Function {
    Function {
        name,
        params,
        extra_param: Param::Any,
        most_extra: 0,
        reach: Reach::Whole,
        body,
    }
}

impl Param {
    fn ty(self) -> Type {
        match self {
            Self::Text => Type::String,
            Self::Num => Type::Number,
            Self::Texts => Type::list(Type::String),
            Self::Bools => Type::list(Type::Bool),
            Self::TextsByKey => Type::map(Type::list(Type::String)),
            Self::List => Type::list(Type::Any),
            Self::Set => Type::set(Type::Any),
            Self::Any | Self::Nullable | Self::Spare => Type::Any,
        }
    }
}

impl Function {
    pub const fn variadic(self, param: Param) -> Self {
        self.optional(param, usize::MAX)
    }

    pub const fn optional(self, param: Param, most: usize) -> Self {
        Self {
            extra_param: param,
            most_extra: most,
            ..self
        }
    }

    pub const fn sees_unknowns(self) -> Self {
        Self {
            reach: Reach::Marks,
            ..self
        }
    }

    pub const fn shallow(self) -> Self {
        Self {
            reach: Reach::Surface,
            ..self
        }
    }

    pub const fn sees_marks(self) -> Self {
        Self {
            reach: Reach::Nothing,
            ..self
        }
    }

    fn param(&self, index: usize) -> Param {
        self.params.get(index).copied().unwrap_or(self.extra_param)
    }

    fn converted(&self, given: &[Val]) -> Evaluated<Vec<Val>> {
        let least = self.params.len();
        let most = self.params.len().saturating_add(self.most_extra);
        if given.len() < least {
            return Err(format!("too few arguments; it takes at least {least}").into());
        }

        if given.len() > most {
            return Err(format!("too many arguments; it takes at most {most}").into());
        }

        let argument = |(index, arg): (usize, &Val)| match self.param(index) {
            Param::Nullable | Param::Spare => Ok(arg.clone()),
            _ if arg.is_null() => Err(format!("argument {} must not be null", index + 1).into()),
            param => convert(arg, &param.ty()).map_err(|mut error| {
                error.message = format!("argument {}: {}", index + 1, error.message);
                error
            }),
        };

        given.iter().enumerate().map(argument).collect()
    }

    /// The unknown that keeps the function from being called.
    fn unknown_argument(&self, args: &[Val]) -> Option<Val> {
        let needed = args
            .iter()
            .enumerate()
            .filter(|(index, _)| self.param(*index) != Param::Spare)
            .map(|(_, arg)| arg);

        if self.reach == Reach::Whole {
            Val::unknown_within(needed)
        } else {
            Val::unknown_among(needed)
        }
    }

    pub fn call(&self, given: &[Val], eval: &Eval) -> Evaluated<Val> {
        let args = self.converted(given)?;
        if let Some(unknown) = self.unknown_argument(&args) {
            return Ok(unknown.marked(args.iter().any(Val::may_hold_sensitive)));
        }

        let sensitive = match self.reach {
            Reach::Whole | Reach::Marks => args.iter().any(Val::holds_sensitive),
            Reach::Surface => args.iter().any(|arg| arg.sensitive),
            Reach::Nothing => false,
        };

        let result = (self.body)(&Call { args: &args, eval })?;
        check_size(&result)?;
        Ok(result.marked(sensitive))
    }
}

fn check_size(result: &Val) -> Evaluated<()> {
    match &result.kind {
        Kind::String(text) => limit(text.len(), MAX_TEXT, "bytes"),
        Kind::List(_, items) | Kind::Set(_, items) | Kind::Tuple(items) => {
            limit(items.len(), MAX_ELEMENTS, "elements")
        }
        Kind::Map(_, entries) | Kind::Object(entries) => {
            limit(entries.len(), MAX_ELEMENTS, "elements")
        }
        _ => Ok(()),
    }
}

/// Arguments that fit the function's parameters, which is why the required ones can be indexed.
pub struct Call<'a> {
    pub args: &'a [Val],
    pub eval: &'a Eval<'a>,
}

impl Call<'_> {
    /// An argument declared as `Text`.
    pub fn text(&self, index: usize) -> &str {
        if let Kind::String(text) = &self.args[index].kind {
            text
        } else {
            ""
        }
    }

    pub fn number(&self, index: usize) -> Evaluated<Number> {
        self.args[index].to_number()
    }

    pub fn int(&self, index: usize) -> Evaluated<i64> {
        self.number(index)?
            .as_i64()
            .ok_or_else(|| format!("argument {} must be a whole number", index + 1).into())
    }

    pub fn count(&self, index: usize) -> Evaluated<usize> {
        usize::try_from(self.int(index)?)
            .map_err(|_| format!("argument {} must not be negative", index + 1).into())
    }

    /// The elements of a list, set or tuple.
    pub fn items(&self, index: usize) -> Evaluated<&[Val]> {
        self.args[index]
            .items()
            .ok_or_else(|| self.mismatch(index, "a list, set or tuple").into())
    }

    /// The elements of a list or tuple.
    pub fn sequence(&self, index: usize) -> Evaluated<&[Val]> {
        match &self.args[index].kind {
            Kind::List(_, items) | Kind::Tuple(items) => Ok(items),
            _ => Err(self.mismatch(index, "a list or tuple").into()),
        }
    }

    pub fn entries(&self, index: usize) -> Evaluated<&Entries<Val>> {
        self.args[index]
            .entries()
            .ok_or_else(|| self.mismatch(index, "a map or object").into())
    }

    pub fn mismatch(&self, index: usize, wanted: &str) -> String {
        format!(
            "argument {} must be {wanted}, not this {}",
            index + 1,
            self.args[index].noun()
        )
    }
}

pub fn string(text: impl Into<Str>) -> Evaluated<Val> {
    Ok(Val::string(text))
}

pub fn string_list<T: Into<Str>>(texts: impl IntoIterator<Item = T>) -> Val {
    Val::list(Type::String, texts.into_iter().map(Val::string))
}

/// Adds to a result that its inputs do not bound.
pub fn append(out: &mut String, text: &str) -> Evaluated<()> {
    limit(out.len() + text.len(), MAX_TEXT, "bytes")?;
    out.push_str(text);
    Ok(())
}
