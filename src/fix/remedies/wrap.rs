//! Turns the configured value into the service's form where it is used, and leaves its source alone.
//!
//! The wrapped expression also gets the values of other workspaces and variable files. A table of the values that were
//! seen leaves all others as they are. A function such as `lower` does not, so it is safe only where a rule says that
//! the service does the same, or where there is no sign of other values.

use std::cell::{LazyCell, OnceCell};
use std::collections::{BTreeMap, HashMap};

use super::spelling::{brief, draft};
use super::{Candidates, Job, public_live};
use crate::config::syntax::{Expr, ExprKind, Span};
use crate::config::{BlockId, Hop, Origin};
use crate::diagnose::{Behaviour, Comparison, Finding, Remedy, is_lowered};
use crate::fix::{Doubt, Edit};
use crate::model::text::{join, quote};
use crate::model::{Step, Str, Value};

/// A longer table is no fix that anyone would want to read.
const MAX_TABLE: usize = 32;

/// A longer expression is not wrapped where its source can be edited, since each of its findings would copy it.
const MAX_WRAPPED_BYTES: usize = 4096;

/// The live form of each configured value.
type Table = BTreeMap<Str, Value>;

/// For each attribute of each block.
pub type Tables = OnceCell<HashMap<(BlockId, Vec<Str>), Table>>;

enum Wrapper {
    /// `lower`, `upper` or `trimspace`.
    Function(&'static str),
    PlainJson,
    Table(Table),
}

/// An expression to wrap, and where the value lies within it.
#[derive(Clone)]
enum Spot {
    Whole(Span),
    Elements(Span),
    /// The member with this key, or else all of them.
    Members(Span, Option<Str>),
    /// A JSON string, and the native expression that it comes to.
    JsonString(Span, String),
}

impl Wrapper {
    fn title(&self) -> String {
        match self {
            Self::Function(name) => format!("Wrap the value in {name}()"),
            Self::PlainJson => "Write the JSON in its plain form".into(),
            Self::Table(forms) => match forms.first_key_value() {
                Some((_, live)) if forms.len() == 1 => {
                    format!("Translate the value to {}", brief(live))
                }
                _ => "Translate the values to the service's forms".into(),
            },
        }
    }

    fn around(&self, expr: &str) -> String {
        match self {
            Self::Function(name) => format!("{name}({expr})"),
            Self::PlainJson => format!("jsonencode(jsondecode({expr}))"),
            Self::Table(forms) => {
                let members = forms
                    .iter()
                    .map(|(written, live)| format!("{} = {live}", quote(written)));

                format!("lookup({{ {} }}, {expr}, {expr})", join(members, ", "))
            }
        }
    }
}

impl Spot {
    fn span(&self) -> &Span {
        match self {
            Self::Whole(span)
            | Self::Elements(span)
            | Self::Members(span, _)
            | Self::JsonString(span, _) => span,
        }
    }

    /// Every wrapper fails on null, so if it `may_fail`, the value is then taken as it is.
    fn wrapped(&self, wrapper: &Wrapper, may_fail: bool) -> String {
        let guarded = |wrapped: String, plain: &str| {
            if may_fail {
                format!("try({wrapped}, {plain})")
            } else {
                wrapped
            }
        };

        let text = self.span().text();
        let value = wrapper.around("value");

        match self {
            Self::Whole(_) => guarded(wrapper.around(text), text),
            Self::Elements(_) => guarded(format!("[for value in {text} : {value}]"), text),
            Self::Members(_, None) => guarded(
                format!("{{ for key, value in {text} : key => {value} }}"),
                text,
            ),
            Self::Members(_, Some(key)) => {
                let member = format!("key == {} ? {value} : value", quote(key));
                guarded(
                    format!("{{ for key, value in {text} : key => {member} }}"),
                    text,
                )
            }
            Self::JsonString(_, expr) => {
                let template = format!("${{{}}}", guarded(wrapper.around(expr), expr));
                serde_json::Value::from(template).to_string()
            }
        }
    }
}

/// `wrapped`, or else the expression at `span` as it is, if that may be null in another deployment.
pub fn null_safe(job: &Job, span: &Span, wrapped: String) -> String {
    if job.trials.readers().supply(span).may_be_null {
        format!("try({wrapped}, {})", span.text())
    } else {
        wrapped
    }
}

/// Adds the wraps to `drafts`, which holds the edits of the source.
pub fn add_drafts(job: &Job, origin: Option<&Origin>, drafts: &mut Candidates) {
    let readers = job.trials.readers();
    let function = function(job);

    for spot in spots(job, origin, drafts) {
        let supply = readers.supply(spot.span());
        let has_other_values = supply.varies && readers.deployments.has_others();

        let is_trusted = |wrapper: &&Wrapper| !has_other_values || suits_any_value(job, wrapper);
        let trusted = function.as_ref().filter(is_trusted);
        let table = trusted.is_none().then(|| table(job)).flatten();
        let Some(wrapper) = trusted.or(table.as_ref()).or(function.as_ref()) else {
            continue;
        };

        let may_be_no_json = has_other_values && matches!(wrapper, Wrapper::PlainJson);
        let text = spot.wrapped(wrapper, supply.may_be_null || may_be_no_json);
        let doubt = (trusted.is_none() && table.is_none()).then_some(Doubt::OtherValues);
        drafts.push(draft(&wrapper.title(), Edit::replace(spot.span(), text)).doubted(doubt));
    }
}

/// A function that turns the configured value into the live one. It needs no copy of a secret.
fn function(job: &Job) -> Option<Wrapper> {
    let config = job.difference().config.as_ref()?;
    let live = job.difference().live.as_ref()?;
    if is_lowered(config, live) {
        return Some(Wrapper::Function("lower"));
    }

    let written = config.as_str().unwrap_or_default();
    let read = live.as_str().filter(|read| !read.is_empty())?;
    if written.to_uppercase() == read {
        Some(Wrapper::Function("upper"))
    } else if written.trim() == read {
        Some(Wrapper::Function("trimspace"))
    } else {
        live.as_document().map(|_| Wrapper::PlainJson)
    }
}

/// Whether the service is known to do to every value of this attribute what `wrapper` does.
fn suits_any_value(job: &Job, wrapper: &Wrapper) -> bool {
    match wrapper {
        Wrapper::Function("lower") => job
            .finding
            .rule
            .as_deref()
            .is_some_and(|rule| rule.behaviour == Behaviour::LowerCased),
        Wrapper::Function(_) => false,
        Wrapper::PlainJson | Wrapper::Table(_) => true,
    }
}

fn forms(finding: &Finding) -> Option<(Str, &Value)> {
    let written = finding.difference.config.as_ref()?.scalar_text()?;
    let live = finding.difference.live.as_ref()?;

    live.scalar_text().map(|_| (written, live))
}

fn attribute_names(finding: &Finding) -> Vec<Str> {
    finding.path().names().cloned().collect()
}

/// The finding's own two forms, and those of the block's other instances, since one edit is for them all.
fn table(job: &Job) -> Option<Wrapper> {
    job.public_live()?;
    let (written, live) = forms(job.finding)?;

    let tables = job.shared.tables.get_or_init(|| all_tables(job));
    let alike = tables.get(&(job.instance.resource.id(), attribute_names(job.finding)));
    let mut table = alike.cloned().unwrap_or_default();
    table.insert(written, live.clone());

    (table.len() <= MAX_TABLE).then_some(Wrapper::Table(table))
}

/// A table that is too long stops growing.
fn all_tables(job: &Job) -> HashMap<(BlockId, Vec<Str>), Table> {
    let mut tables: HashMap<_, Table> = HashMap::new();

    for case in job.cases {
        let comparison = LazyCell::new(|| Comparison::new(&case.subject));
        let is_respelled = |finding: &&Finding| {
            matches!(finding.remedy, Remedy::WriteLive) && finding.verdict.recurs()
        };

        for finding in case.findings.iter().filter(is_respelled) {
            let Some((block, (written, live))) = case.block().zip(forms(finding)) else {
                continue;
            };

            let table = tables.entry((block, attribute_names(finding))).or_default();

            let has_room = table.len() <= MAX_TABLE && !table.contains_key(&written);
            if has_room && public_live(&comparison, &finding.difference, job.secrets).is_some() {
                table.insert(written, live.clone());
            }
        }
    }

    tables
}

/// From the expression that makes the value to the argument that takes it.
fn spots(job: &Job, origin: Option<&Origin>, at_source: &Candidates) -> Vec<Spot> {
    let maker = origin.map(Origin::maker);
    let made = maker.filter(|maker| {
        matches!(
            maker.hop,
            Hop::Template | Hop::Call(_) | Hop::Expression | Hop::Literal
        )
    });

    let made = made
        .and_then(|maker| maker.span.clone())
        .filter(|_| at_source.is_empty());

    let mut spots: Vec<Spot> = made.map(Spot::Whole).into_iter().collect();
    spots.extend(in_argument(job));
    spots.retain(|spot| at_source.is_empty() || spot.span().range.len() <= MAX_WRAPPED_BYTES);

    // In someone else's module, the way in is the argument that the value is made from.
    let sources = at_source.iter().map(|draft| &draft.edits[0].span);
    if !sources
        .chain(spots.iter().map(Spot::span))
        .any(|span| span.source.editable)
    {
        let hops = origin.into_iter().flat_map(Origin::walk);
        spots.extend(hops.filter_map(|(_, hop)| module_argument(hop)));
    }

    let mut spots: Vec<Spot> = spots.into_iter().filter_map(wrappable).collect();
    spots.dedup_by(|a, b| {
        a.span().range == b.span().range && a.span().source.path == b.span().source.path
    });

    spots
}

/// The narrowest part of the argument that holds the value, and then the list or map around it.
fn in_argument(job: &Job) -> Vec<Spot> {
    let place = job.place();
    let (block, rest) = job.instance.resource.block_at(&place);
    let Some((mut expr, mut steps)) = rest
        .split_first()
        .and_then(|(name, steps)| Some((block.body.value(name.name()?)?, steps)))
    else {
        return Vec::new();
    };

    let mut spots = Vec::new();
    loop {
        match steps {
            [] => spots.push(Spot::Whole(expr.span.clone())),
            // Text that holds a document has no elements of its own.
            [_] if job.is_within_document() => {}
            [Step::Index(_)] => spots.push(Spot::Elements(expr.span.clone())),
            [step] => {
                let outer = job
                    .finding
                    .path()
                    .prefix(job.finding.path().steps().len() - 1);

                let is_about_all = job
                    .finding
                    .rule
                    .as_deref()
                    .is_some_and(|rule| rule.names(&outer));

                let key = step.name().filter(|_| !is_about_all);
                spots.push(Spot::Members(expr.span.clone(), key.cloned()));
            }
            _ => {}
        }

        let Some((inner, rest)) = steps
            .split_first()
            .and_then(|(step, rest)| Some((part(expr, step)?, rest)))
        else {
            spots.reverse();
            return spots;
        };

        expr = inner;
        steps = rest;
    }
}

fn part<'e>(expr: &'e Expr, step: &Step) -> Option<&'e Expr> {
    match (&expr.kind, step) {
        (ExprKind::Call { name, args, .. }, _) if &**name == "jsonencode" => {
            part(args.first()?, step)
        }
        (ExprKind::Tuple(items), Step::Index(index)) => items.get(*index),
        (ExprKind::Object(members), Step::Attr(name) | Step::Key(name)) => {
            let member = members.iter().rfind(|(key, _)| key.as_text() == Some(name));
            member.map(|(_, value)| value)
        }
        _ => None,
    }
}

fn module_argument(hop: &Origin) -> Option<Spot> {
    let is_argument = matches!(&hop.hop, Hop::Named(name) if name.contains("(argument of"));
    let argument = hop
        .span
        .as_ref()
        .filter(|span| is_argument && span.source.editable && !span.source.is_json())?;

    let (_, value) = argument.text().split_once('=')?;
    let start = argument.range.end - value.trim_start().len();
    Some(Spot::Whole(argument.source.span(start..argument.range.end)))
}

/// The spot in a form that its file can take.
fn wrappable(spot: Spot) -> Option<Spot> {
    let span = spot.span();
    if !span.source.is_json() {
        // A heredoc's closing marker must stay alone on its line.
        return (!span.text().starts_with("<<")).then_some(spot);
    }

    let template: String = serde_json::from_str(span.text()).ok()?;
    let interpolated = template
        .strip_prefix("${")
        .and_then(|rest| rest.strip_suffix('}'));

    let expr = match interpolated.filter(|expr| !expr.contains(['}', '~'])) {
        Some(expr) => expr.to_owned(),
        None if template.contains(['"', '\\', '\n']) => return None,
        None => format!("\"{template}\""),
    };

    Some(Spot::JsonString(span.clone(), expr)).filter(|_| matches!(spot, Spot::Whole(_)))
}
