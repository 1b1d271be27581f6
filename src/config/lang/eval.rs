//! Evaluates one expression.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Evaluated, Hop, Kind, MAX_ELEMENTS, Origin, Val, limit, operators};
use crate::config::Tree;
use crate::config::syntax::{BinaryOp, Expr, ExprKind, Source, Span, Traverse};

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
    pub edited: HashMap<PathBuf, String>,
    /// It takes the place of the disk.
    pub tree: Option<Arc<dyn Tree>>,
}

impl Host {
    /// The tree that `path` is to be read from, if that is not the disk.
    pub fn tree_of(&self, path: &Path) -> Option<&dyn Tree> {
        self.tree.as_deref().filter(|tree| tree.covers(path))
    }

    /// Makes functions read `source` in place of its file.
    pub fn replace_file(&mut self, source: &Source) {
        let path = path_clean::clean(self.dir.join(&source.path));
        self.edited.insert(path, source.content_with(&source.text));
    }
}

/// What the names in an expression stand for.
pub trait Names {
    /// The value of a reference, and how many of `steps` were part of the name.
    fn resolve(&self, root: &str, steps: &[Traverse], span: &Span) -> Evaluated<(Val, usize)>;

    /// The result of a provider's function. `None` if that provider is not run.
    fn call(&self, _provider: &str, _function: &str, _args: &[Val]) -> Option<Evaluated<Val>> {
        None
    }

    /// Where the file is that a data source would have written at `path`.
    fn stand_in(&self, _path: &Path) -> Option<PathBuf> {
        None
    }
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
    /// The names of the module, also within a template, which has variables of its own.
    pub module: &'a dyn Names,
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
            module: names,
            names,
            invariants,
            outermost_read,
            iterations,
        }
    }

    pub fn eval(&self, expr: &Expr, env: &Env) -> Evaluated<Val> {
        let result = if env.depth > 0 && is_costly(expr) {
            self.recall_or_compute(expr, env)
        } else {
            self.compute(expr, env)
        };

        result.map_err(|error| error.at(&expr.span))
    }

    /// Keeps the result among the invariants if it read no variable of `env`.
    fn recall_or_compute(&self, expr: &Expr, env: &Env) -> Evaluated<Val> {
        if let Some(known) = self.invariants.0.borrow().get(&(expr as *const Expr)) {
            self.spend(known.iterations)?;
            return Ok(known.val.clone());
        }

        let iterations_before = self.iterations.get();
        let read_before = self.outermost_read.replace(usize::MAX);
        let result = self.compute(expr, env);
        let read = self.outermost_read.get();
        self.outermost_read.set(read_before.min(read));

        let val = result?;
        if read > env.depth {
            let invariant = Invariant {
                val: val.clone(),
                iterations: self.iterations.get() - iterations_before,
            };
            self.invariants.0.borrow_mut().insert(expr, invariant);
        }

        Ok(val)
    }

    /// Evaluates a template that a function has read. It sees only `names`, but shares our limits.
    pub fn in_template(&self, template: &Expr, names: &dyn Names) -> Evaluated<Val> {
        let template_depth = self.template_depth + 1;
        limit(template_depth, MAX_TEMPLATE_DEPTH, "nested templates")?;

        let is_nested = self.template_depth > 0;
        self.spend(if is_nested { NESTED_TEMPLATE_COST } else { 1 })?;

        let invariants = Invariants::default();
        let inner = Eval {
            template_depth,
            module: self.module,
            iterations: self.iterations.clone(),
            ..Eval::new(self.host, names, &invariants, false)
        };

        let result = inner.eval(template, &Env::default());
        self.iterations.set(inner.iterations.get());
        result
    }

    pub(super) fn spend(&self, iterations: usize) -> Evaluated<()> {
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

    pub(super) fn gathered(&self, val: Val, span: &Span) -> Val {
        self.made(val.clone(), Hop::Expression, span, val.children())
    }

    fn compute(&self, expr: &Expr, env: &Env) -> Evaluated<Val> {
        let val = self.by_kind(expr, env)?;
        limit(val.size, MAX_SIZE, "values")?;
        Ok(val)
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
            ExprKind::Object(pairs) => {
                let object = self.object(pairs, env, |value| self.eval(value, env))?;
                Ok(self.gathered(object, span))
            }
            ExprKind::Reference(root, steps) => self.reference(root, steps, span, env),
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
                let result = operators::unary(*op, &operand)?;
                Ok(self.made(result, Hop::Expression, span, [&operand]))
            }
            ExprKind::Binary(op, operands) => {
                let operands = [self.eval(&operands[0], env), self.eval(&operands[1], env)];
                let result = operators::binary(*op, &operands)?;
                Ok(self.made(result, Hop::Expression, span, operands.iter().flatten()))
            }
            ExprKind::Conditional(parts) => self.conditional(parts, span, env),
            ExprKind::For(each) => Ok(self.gathered(self.for_expression(each, env)?, span)),
        }
    }

    fn reference(&self, root: &str, steps: &[Traverse], span: &Span, env: &Env) -> Evaluated<Val> {
        if let Some((val, depth)) = env.get(root) {
            let outermost = self.outermost_read.get().min(depth);
            self.outermost_read.set(outermost);
            return self.traverse(val.clone(), steps, span, env);
        }

        let (val, steps_in_name) = self.names.resolve(root, steps, span)?;
        self.traverse(val, &steps[steps_in_name..], span, env)
    }

    pub(super) fn all(&self, exprs: &[Expr], env: &Env) -> Evaluated<Vec<Val>> {
        exprs.iter().map(|expr| self.eval(expr, env)).collect()
    }

    pub(super) fn object(
        &self,
        pairs: &[(Expr, Expr)],
        env: &Env,
        value_of: impl Fn(&Expr) -> Evaluated<Val>,
    ) -> Evaluated<Val> {
        let mut keys = Vec::new();
        let mut values = Vec::new();
        for (key, value) in pairs {
            keys.push(self.eval(key, env)?);
            values.push(value_of(value)?);
        }

        let has_sensitive_key = keys.iter().any(|key| key.sensitive);
        if let Some(unknown) = Val::unknown_among(&keys) {
            let sensitive = has_sensitive_key || values.iter().any(Val::may_hold_sensitive);
            return Ok(unknown.marked(sensitive));
        }

        let mut names = Vec::new();
        for (key, (key_expr, _)) in keys.iter().zip(pairs) {
            names.push(key.to_text().map_err(|error| error.at(&key_expr.span))?);
        }

        Ok(Val::object(names.into_iter().zip(values)).marked(has_sensitive_key))
    }
}

fn is_costly(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Call { .. } | ExprKind::For(_) | ExprKind::Conditional(_) => true,
        // Even a comparison with null looks for marks at every depth.
        ExprKind::Binary(op, _) => matches!(op, BinaryOp::Eq | BinaryOp::NotEq),
        ExprKind::Reference(_, steps) | ExprKind::Traversal(_, steps) => has_splat(steps),
        _ => false,
    }
}

pub(super) fn has_splat(steps: &[Traverse]) -> bool {
    steps.iter().any(|step| matches!(step, Traverse::Splat(_)))
}
