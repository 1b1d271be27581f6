//! Evaluates one expression.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use super::{Constraint, EvalError, Evaluated, Hop, Kind, MAX_ELEMENTS, Origin, Val, limit};
use crate::config::functions;
use crate::config::syntax::{BinaryOp, Expr, ExprKind, For, Span, Traverse};
use crate::model::Str;

/// The most loop iterations that one attribute or named value may take.
const MAX_ITERATIONS: usize = 10 * MAX_ELEMENTS;
const MAX_TEMPLATE_DEPTH: usize = 16;
/// What a template within a template counts for, in iterations. It bounds a recursion that branches.
const NESTED_TEMPLATE_COST: usize = 1000;

/// The most values within one value. Parts are shared, so `[x, x]` can double it at no cost until it is read.
const MAX_SIZE: usize = 20 * MAX_ELEMENTS;

/// The machine as the configuration sees it.
#[derive(Clone, Debug, Default)]
pub struct Host {
    /// Terraform's working directory, from which relative paths start.
    pub dir: PathBuf,
    pub home: Option<PathBuf>,
    pub workspace: String,
    /// OpenTofu runs this configuration, so its functions and file names apply.
    pub tofu: bool,
    /// Files that are read as if they had this text, by their absolute paths.
    pub edited: std::collections::HashMap<PathBuf, String>,
}

impl Host {
    /// Makes functions read `source` in place of its file.
    pub fn replace_file(&mut self, source: &crate::config::syntax::Source) {
        let path = path_clean::clean(self.dir.join(&source.path));
        self.edited.insert(path, source.content_with(&source.text));
    }
}

/// What the names in an expression stand for.
pub trait Names {
    /// The value of a reference, and how many of `steps` were part of the name.
    fn resolve(&self, root: &str, steps: &[Traverse], span: &Span) -> Evaluated<(Val, usize)>;
}

/// For text that may refer to nothing but its own variables.
pub struct NoNames;

impl Names for NoNames {
    fn resolve(&self, root: &str, _: &[Traverse], _: &Span) -> Evaluated<(Val, usize)> {
        Err(format!("\"{root}\" is not defined here").into())
    }
}

/// Loop variables, `each` and `count`, innermost first.
#[derive(Clone, Copy, Default)]
pub struct Env<'a> {
    binding: Option<(&'a str, &'a Val, &'a Env<'a>)>,
    depth: usize,
}

impl<'a> Env<'a> {
    pub fn with(&'a self, name: &'a str, val: &'a Val) -> Self {
        Self {
            binding: Some((name, val, self)),
            depth: self.depth + 1,
        }
    }

    fn get(&self, name: &str) -> Option<(&'a Val, usize)> {
        let (bound, val, outer) = self.binding?;
        if bound == name {
            Some((val, self.depth))
        } else {
            outer.get(name)
        }
    }
}

/// Results of expressions that read no loop variable, by the address of their node. Without it,
/// `element(other[*].id, count.index)` would take quadratic time. It must not outlive the syntax tree.
#[derive(Default)]
pub struct Invariants(RefCell<HashMap<*const Expr, Invariant>>);

struct Invariant {
    val: Val,
    /// What it took to work out. Each use counts as many, so the limit does not depend on what is kept here.
    iterations: usize,
}

pub struct Eval<'a> {
    pub host: &'a Host,
    /// Whether values get origins.
    pub tracing: bool,
    /// How many template files or strings enclose this expression.
    pub template_depth: usize,
    names: &'a dyn Names,
    invariants: &'a Invariants,
    outermost_read: Cell<usize>,
    iterations: Cell<usize>,
}

impl<'a> Eval<'a> {
    pub fn new(
        host: &'a Host,
        names: &'a dyn Names,
        invariants: &'a Invariants,
        tracing: bool,
    ) -> Self {
        let outermost_read = Cell::new(usize::MAX);
        let iterations = Cell::new(0);
        Self {
            host,
            tracing,
            template_depth: 0,
            names,
            invariants,
            outermost_read,
            iterations,
        }
    }

    pub fn eval(&self, expr: &Expr, env: &Env) -> Evaluated<Val> {
        let costly = match &expr.kind {
            ExprKind::Call { .. } | ExprKind::For(_) | ExprKind::Conditional(_) => true,
            // Even a comparison with null looks for marks at every depth.
            ExprKind::Binary(op, _) => matches!(op, BinaryOp::Eq | BinaryOp::NotEq),
            ExprKind::Reference(_, steps) | ExprKind::Traversal(_, steps) => {
                steps.iter().any(|step| matches!(step, Traverse::Splat(_)))
            }
            _ => false,
        };

        if !costly || env.depth == 0 {
            return self
                .compute(expr, env)
                .map_err(|error| error.at(&expr.span));
        }

        if let Some(known) = self.invariants.0.borrow().get(&(expr as *const Expr)) {
            self.spend(known.iterations)
                .map_err(|error| error.at(&expr.span))?;
            return Ok(known.val.clone());
        }

        let iterations_before = self.iterations.get();
        let before = self.outermost_read.replace(usize::MAX);
        let result = self
            .compute(expr, env)
            .map_err(|error| error.at(&expr.span));

        let read = self.outermost_read.get();
        self.outermost_read.set(before.min(read));
        if let (Ok(val), true) = (&result, read > env.depth) {
            let invariant = Invariant {
                val: val.clone(),
                iterations: self.iterations.get() - iterations_before,
            };

            self.invariants.0.borrow_mut().insert(expr, invariant);
        }

        result
    }

    /// Evaluates a template that a function has read. It sees only `names`, but shares our limits.
    pub fn in_template(&self, template: &Expr, names: &dyn Names) -> Evaluated<Val> {
        limit(
            self.template_depth + 1,
            MAX_TEMPLATE_DEPTH,
            "nested templates",
        )?;

        self.spend(if self.template_depth > 0 {
            NESTED_TEMPLATE_COST
        } else {
            1
        })?;

        let invariants = Invariants::default();
        let inner = Eval {
            template_depth: self.template_depth + 1,
            iterations: self.iterations.clone(),
            ..Eval::new(self.host, names, &invariants, false)
        };

        let result = inner.eval(template, &Env::default());
        self.iterations.set(inner.iterations.get());
        result
    }

    fn spend(&self, iterations: usize) -> Evaluated<()> {
        // A result that is not taken may have gone over, and must not fail what has no loop.
        if iterations == 0 {
            return Ok(());
        }

        let spent = self.iterations.get().saturating_add(iterations);
        self.iterations.set(spent);
        limit(spent, MAX_ITERATIONS, "loop iterations")
    }

    /// Notes that `val` was made at `span` from `inputs`.
    pub(super) fn made<'v>(
        &self,
        val: Val,
        hop: Hop,
        span: &Span,
        inputs: impl IntoIterator<Item = &'v Val>,
    ) -> Val {
        Val {
            origin: self.tracing.then(|| Origin::made(hop, Some(span), inputs)),
            ..val
        }
    }

    fn gathered(&self, val: Val, span: &Span) -> Val {
        self.made(val.clone(), Hop::Expression, span, val.children())
    }

    fn compute(&self, expr: &Expr, env: &Env) -> Evaluated<Val> {
        let val = self.by_kind(expr, env)?;
        limit(val.size, MAX_SIZE, "values").map(|()| val)
    }

    fn by_kind(&self, expr: &Expr, env: &Env) -> Evaluated<Val> {
        let span = &expr.span;
        let literal = |val: Val| Ok(self.made(val, Hop::Literal, span, []));
        match &expr.kind {
            ExprKind::Null => literal(Val::null()),
            ExprKind::Bool(flag) => literal((*flag).into()),
            ExprKind::Number(number) => literal(number.clone().into()),
            ExprKind::String(text) => literal(Kind::String(text.clone()).into()),
            ExprKind::Template(parts) => self.template(parts, span, env),
            ExprKind::Tuple(items) => Ok(self.gathered(Val::tuple(self.all(items, env)?), span)),
            ExprKind::Object(pairs) => Ok(self.gathered(
                self.object(pairs, env, |value| self.eval(value, env))?,
                span,
            )),
            ExprKind::Reference(root, steps) => {
                let (val, used) = match env.get(root) {
                    Some((val, depth)) => {
                        self.outermost_read
                            .set(self.outermost_read.get().min(depth));
                        (val.clone(), 0)
                    }
                    None => self.names.resolve(root, steps, span)?,
                };

                self.traverse(val, &steps[used..], span, env)
            }
            ExprKind::Traversal(base, steps) => {
                self.traverse(self.eval(base, env)?, steps, span, env)
            }
            ExprKind::Call {
                name,
                args,
                expand_last,
            } => self.call(name, args, *expand_last, span, env),
            ExprKind::Unary(op, operand) => {
                let operand = self.eval(operand, env)?;
                Ok(self.made(
                    super::operators::unary(*op, &operand)?,
                    Hop::Expression,
                    span,
                    [&operand],
                ))
            }
            ExprKind::Binary(op, operands) => {
                let operands = [self.eval(&operands[0], env), self.eval(&operands[1], env)];
                let result = super::operators::binary(*op, &operands)?;
                Ok(self.made(result, Hop::Expression, span, operands.iter().flatten()))
            }
            ExprKind::Conditional(parts) => self.conditional(parts, span, env),
            ExprKind::For(each) => Ok(self.gathered(self.comprehension(each, env)?, span)),
        }
    }

    fn all(&self, exprs: &[Expr], env: &Env) -> Evaluated<Vec<Val>> {
        exprs.iter().map(|expr| self.eval(expr, env)).collect()
    }

    pub(super) fn object(
        &self,
        pairs: &[(Expr, Expr)],
        env: &Env,
        value_of: impl Fn(&Expr) -> Evaluated<Val>,
    ) -> Evaluated<Val> {
        let pairs = pairs
            .iter()
            .map(|(key, value)| Ok((&key.span, self.eval(key, env)?, value_of(value)?)));

        let pairs = pairs.collect::<Evaluated<Vec<_>>>()?;
        let sensitive = pairs.iter().any(|(_, key, _)| key.sensitive);
        if let Some(unknown) = Val::unknown_among(pairs.iter().map(|(_, key, _)| key)) {
            return Ok(unknown
                .marked(sensitive || pairs.iter().any(|(.., value)| value.may_hold_sensitive())));
        }

        let entries = pairs
            .into_iter()
            .map(|(span, key, value)| Ok((key.to_text().map_err(|e| e.at(span))?, value)));

        Ok(Val::object(entries.collect::<Evaluated<Vec<_>>>()?).marked(sensitive))
    }

    /// Calls `visit` with the variables of each round of a loop bound.
    pub(super) fn each_round(
        &self,
        collection: &Val,
        (key_name, value_name): (Option<&Str>, &Str),
        env: &Env,
        mut visit: impl FnMut(&Env) -> Evaluated<()>,
    ) -> Evaluated<()> {
        for (key, value) in self.pairs(collection)? {
            self.spend(1)?;
            let keyed = key_name.map_or(*env, |name| env.with(name, &key));
            visit(&keyed.with(value_name, &value))?;
        }

        Ok(())
    }

    /// The keys and values that a loop over `collection` sees.
    pub fn pairs(&self, collection: &Val) -> Evaluated<Vec<(Val, Val)>> {
        let key = |key: Val| {
            let origin = self
                .tracing
                .then(|| Origin::made(Hop::Named("key".into()), None, [collection]));

            Val { origin, ..key }
        };

        match &collection.kind {
            Kind::Set(_, items) => Ok(items
                .iter()
                .map(|item| (item.clone(), item.clone()))
                .collect()),
            Kind::Tuple(items) if collection.maybe_set => {
                let unknown = key(Val::unknown(
                    "only the provider's schema tells whether this is a list or a set; pass --schema",
                ));

                Ok(items
                    .iter()
                    .map(|item| (unknown.clone(), item.clone()))
                    .collect())
            }
            Kind::List(_, items) | Kind::Tuple(items) => Ok(items
                .iter()
                .enumerate()
                .map(|(index, item)| (key(index.into()), item.clone()))
                .collect()),
            Kind::Map(_, entries) | Kind::Object(entries) => Ok(entries
                .iter()
                .map(|(name, entry)| (key(Val::string(name.clone())), entry.clone()))
                .collect()),
            _ => Err(format!("a {} cannot be iterated over", collection.noun()).into()),
        }
    }

    fn comprehension(&self, each: &For, env: &Env) -> Evaluated<Val> {
        let collection = Val {
            known_members: None,
            ..self.eval(&each.collection, env)?
        };

        if collection.is_unknown() {
            return Ok(collection);
        }

        let (mut items, mut groups) = (Vec::new(), BTreeMap::<Str, Vec<Val>>::new());

        // Only an object with one value for each key is the same in whatever order the rounds come.
        let mut unknown = collection
            .unsettled_set()
            .filter(|_| each.key.is_none() || each.grouping);

        let mut sensitive = collection.sensitive;
        self.each_round(
            &collection,
            (each.key_name.as_ref(), &each.value_name),
            env,
            |env| {
                let mut decisive = |expr: &Expr| -> Evaluated<Option<Val>> {
                    let val = self.eval(expr, env)?;
                    sensitive |= val.sensitive;
                    if val.is_unknown() {
                        unknown = Val::unknown_among(unknown.iter().chain([&val]));
                        return Ok(None);
                    }

                    Ok(Some(val))
                };

                if let Some(condition) = &each.condition
                    && !decisive(condition)?.map_or(Ok(false), |val| val.to_bool())?
                {
                    return Ok(());
                }

                let Some(key) = &each.key else {
                    items.push(self.eval(&each.value, env)?);
                    return limit(items.len(), MAX_ELEMENTS, "elements");
                };

                let Some(name) = decisive(key)? else {
                    return Ok(());
                };

                let group = groups.entry(name.to_text()?).or_default();
                if !group.is_empty() && !each.grouping {
                    return Err(EvalError::from(
                        "two items have the same key; add ... to group them",
                    )
                    .at(&key.span));
                }

                group.push(self.eval(&each.value, env)?);
                limit(groups.len(), MAX_ELEMENTS, "elements")
            },
        )?;

        if let Some(unknown) = unknown {
            let mut parts = items
                .iter()
                .chain(groups.values().flatten())
                .chain([&collection]);

            return Ok(unknown.marked(sensitive || parts.any(Val::may_hold_sensitive)));
        }

        let member = |(key, mut group): (Str, Vec<Val>)| {
            (
                key,
                if each.grouping {
                    Val::tuple(group)
                } else {
                    group.remove(0)
                },
            )
        };

        let known = if each.key.is_some() {
            Val::object(groups.into_iter().map(member))
        } else {
            Val::tuple(items)
        };

        Ok(known.marked(sensitive))
    }

    fn call(
        &self,
        name: &Str,
        args: &[Expr],
        expand_last: bool,
        span: &Span,
        env: &Env,
    ) -> Evaluated<Val> {
        let (result, inputs) = match name.strip_prefix("core::").unwrap_or(name) {
            "try" => (self.first_success(args, env)?, Vec::new()),
            "can" if args.len() == 1 => match self.first_success(args, env) {
                Ok(val) if val.is_unknown() => (val, Vec::new()),
                Ok(val) => (true.into(), vec![val]),
                Err(error) if error.catchable => (false.into(), Vec::new()),
                Err(error) => return Err(error),
            },
            "can" => return Err("can takes one argument".into()),
            "convert" => {
                let [value, ty] = args else {
                    return Err("convert takes a value and a type".into());
                };

                let value = self.eval(value, env)?;
                (
                    Constraint::read(ty, &|default| self.eval(default, env))?.apply(&value)?,
                    vec![value],
                )
            }
            name => {
                let mut args = self.all(args, env)?;
                if let Some(last) = args.pop_if(|_| expand_last) {
                    let last = last.unsettled_set().unwrap_or(last);
                    if last.is_unknown() {
                        return Ok(last.marked(args.iter().any(Val::may_hold_sensitive)));
                    }

                    let items = last
                        .items()
                        .ok_or("only a list, set or tuple can be expanded into arguments")?;

                    args.extend(items.iter().map(|item| item.clone().marked(last.sensitive)));
                }

                (functions::call(name, &args, self)?, args)
            }
        };

        Ok(if self.tracing {
            Origin::called(name, span, &inputs).stamp(&result)
        } else {
            result
        })
    }

    fn first_success(&self, args: &[Expr], env: &Env) -> Evaluated<Val> {
        let mut last = EvalError::from("try needs an argument");
        for arg in args {
            match self.eval(arg, env) {
                // The parts of a named value were worked out elsewhere, so no error of theirs could be caught here.
                Ok(val) if is_plain_reference(arg) => return Ok(val),
                // A part that is unknown could still fail, and then the next argument would apply.
                Ok(val) => {
                    return Ok(
                        match Val::unknown_within([&val]).filter(|_| !val.is_unknown()) {
                            Some(unknown) => unknown.marked(val.holds_sensitive()),
                            None => val,
                        },
                    );
                }
                Err(error) if error.catchable => last = error,
                Err(error) => return Err(error),
            }
        }

        Err(last)
    }
}

fn is_plain_reference(expr: &Expr) -> bool {
    matches!(&expr.kind, ExprKind::Reference(_, steps) if !steps.iter().any(|step| matches!(step, Traverse::Splat(_))))
}
