//! Renders templates.

use super::{Env, Eval, Evaluated, Hop, MAX_TEXT, Val, limit};
use crate::config::syntax::{Expr, Part, Span};
use crate::model::Unknown;

#[derive(Default)]
struct Rendering {
    text: String,
    /// Every value that the text depends on.
    inputs: Vec<Val>,
    /// The text holds both parts of a condition that is not known.
    is_vague: bool,
}

fn unstable(val: &Val) -> Option<(&'static str, &str)> {
    let super::Kind::Unknown(why) = &val.kind else {
        return None;
    };

    if let Unknown::Unstable(function, known) = &**why {
        Some((function, known))
    } else {
        None
    }
}

impl Eval<'_> {
    pub(super) fn template(&self, parts: &[Part], span: &Span, env: &Env) -> Evaluated<Val> {
        let mut out = Rendering::default();
        self.render(parts, env, &mut out)?;

        let unknown = Val::unknown_among(&out.inputs);
        let val = match unknown.as_ref().and_then(unstable) {
            Some((function, _)) if !out.is_vague => Unknown::Unstable(function, out.text).into(),
            _ => unknown.unwrap_or_else(|| Val::string(out.text)),
        };

        let sensitive = out.inputs.iter().any(|input| input.sensitive);
        Ok(self.made(val.marked(sensitive), Hop::Template, span, &out.inputs))
    }

    /// The value of `expr`, if it is known.
    fn input(&self, expr: &Expr, env: &Env, out: &mut Rendering) -> Evaluated<Option<Val>> {
        let val = self.eval(expr, env)?;
        if self.tracing || val.sensitive || val.is_unknown() {
            out.inputs.push(val.clone());
        }

        if val.is_unknown() {
            let known_text = unstable(&val).map_or("", |(_, known)| known);
            out.text.extend(["\0", known_text, "\0"]);
            return Ok(None);
        }

        Ok(Some(val))
    }

    fn render(&self, parts: &[Part], env: &Env, out: &mut Rendering) -> Evaluated<()> {
        for part in parts {
            match part {
                Part::Text(text) => out.text.push_str(text),
                Part::Interpolation(expr) => {
                    if let Some(val) = self.input(expr, env, out)? {
                        let text = val.to_text().map_err(|error| error.at(&expr.span))?;
                        out.text.push_str(&text);
                    }
                }
                Part::If {
                    condition,
                    then,
                    otherwise,
                } => {
                    if let Some(val) = self.input(condition, env, out)? {
                        let taken = if val.to_bool()? { then } else { otherwise };
                        self.render(taken, env, out)?;
                    } else {
                        // The text is unknown now and an error may not be reached, but either part may hold a secret.
                        out.is_vague = true;
                        let _ = self.render(then, env, out);
                        let _ = self.render(otherwise, env, out);
                    }
                }
                Part::For {
                    key_name,
                    value_name,
                    collection,
                    body,
                } => {
                    if let Some(val) = self.input(collection, env, out)? {
                        out.inputs.extend(val.unsettled_set());
                        self.each_round(&val, key_name.as_ref(), value_name, env, |env| {
                            self.render(body, env, out)
                        })?;
                    }
                }
            }

            limit(out.text.len(), MAX_TEXT, "bytes")?;
        }

        Ok(())
    }
}
