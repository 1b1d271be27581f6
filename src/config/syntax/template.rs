//! Templates: quoted, heredoc and standalone, with their `~` markers and indentation resolved.

use hcl_edit::Span as _;
use hcl_edit::expr::Expression;
use hcl_edit::template::{Directive, Element, StringTemplate, Strip, Template};

use super::native::{Reader, normalized};
use super::{Expr, ExprKind, Parsed, Part, Span, SyntaxError, scan};
use crate::model::Str;

/// A template is flattened first, because `~` and indentation reach across directives.
enum Token {
    /// Terraform reads heredocs and files a line at a time, so a `~` there strips no further than one line.
    Text(String),
    Interpolation(Expr),
    If(Expr),
    Else,
    For(Option<Str>, Str, Expr),
    End,
}

struct Tokens<'a> {
    reader: &'a Reader,
    by_line: bool,
    in_directive: bool,
    strip_next: bool,
    tokens: Vec<Token>,
}

pub(super) fn quoted(reader: &Reader, template: &StringTemplate) -> Parsed<ExprKind> {
    Ok(assemble(Tokens::read(reader, template, false)?))
}

pub(super) fn heredoc(body: &Span, indented: bool) -> Parsed<ExprKind> {
    let scan = scan::scan_template(body.text());
    let (reader, template) = Reader::parse(body, scan, hcl_edit::parser::parse_template)?;

    let mut tokens = Tokens::read(&reader, &template, true)?;
    if indented {
        dedent(&mut tokens);
    }

    Ok(assemble(tokens))
}

pub(super) fn standalone(span: &Span) -> Parsed<Expr> {
    Ok(Expr {
        kind: heredoc(span, false)?,
        span: span.clone(),
    })
}

impl<'a> Tokens<'a> {
    fn read(reader: &'a Reader, template: &Template, by_line: bool) -> Parsed<Vec<Token>> {
        let mut tokens = Self {
            reader,
            by_line,
            in_directive: false,
            strip_next: false,
            tokens: Vec::new(),
        };

        tokens.template(template)?;
        Ok(tokens.tokens)
    }

    fn template(&mut self, template: &Template) -> Parsed<()> {
        for element in template.iter() {
            match element {
                Element::Literal(text) if self.by_line => {
                    for line in text.split_inclusive('\n') {
                        self.line(line);
                    }
                }
                // The crate reads what a directive encloses as if it were not in quotes, and so leaves its escapes.
                Element::Literal(text) if self.in_directive && text.contains('\\') => {
                    self.escaped_text(self.reader.span(text.span()))?;
                }
                Element::Literal(text) => self.text(text),
                Element::Interpolation(inner) => {
                    let expr = self.reader.expr(&inner.expr)?;
                    self.marker(Token::Interpolation(expr), inner.strip);
                }
                Element::Directive(directive) => {
                    let outer = std::mem::replace(&mut self.in_directive, true);
                    self.directive(directive)?;
                    self.in_directive = outer;
                }
            }
        }

        Ok(())
    }

    fn escaped_text(&mut self, span: Span) -> Parsed<()> {
        let quoted = format!("\"{}\"", span.text());
        let Ok(Expression::String(text)) = hcl_edit::parser::parse_expr(&quoted) else {
            return Err(SyntaxError::new("invalid escape sequence", span));
        };

        self.text(&text);
        Ok(())
    }

    fn directive(&mut self, directive: &Directive) -> Parsed<()> {
        match directive {
            Directive::If(choice) => {
                let condition = self.reader.expr(&choice.if_expr.cond_expr)?;
                self.marker(Token::If(condition), choice.if_expr.strip);
                self.template(&choice.if_expr.template)?;
                if let Some(otherwise) = &choice.else_expr {
                    self.marker(Token::Else, otherwise.strip);
                    self.template(&otherwise.template)?;
                }

                self.marker(Token::End, choice.endif_expr.strip);
            }
            Directive::For(each) => {
                let head = &each.for_expr;
                let key = head.key_var.as_ref().map(|name| name.as_str().into());
                let collection = self.reader.expr(&head.collection_expr)?;
                let value = head.value_var.as_str().into();

                self.marker(Token::For(key, value, collection), head.strip);
                self.template(&head.template)?;
                self.marker(Token::End, each.endfor_expr.strip);
            }
        }

        Ok(())
    }

    /// Terraform's scanner takes the character after a `$` or `%` along with it, out of reach of a later `~`.
    fn line(&mut self, line: &str) {
        for line_break in ["\n", "\r\n"] {
            if let Some(body) = line.strip_suffix(line_break)
                && let Some(before_space) = body.strip_suffix(char::is_whitespace)
                && ends_with_unpaired_sign(before_space)
            {
                self.text(body);
                self.text(line_break);
                return;
            }
        }

        self.text(line);
    }

    fn text(&mut self, text: &str) {
        let text = if std::mem::take(&mut self.strip_next) {
            text.trim_start()
        } else {
            text
        };

        self.tokens.push(Token::Text(text.to_owned()));
    }

    fn marker(&mut self, token: Token, strip: Strip) {
        if strip.strip_start()
            && let Some(Token::Text(text)) = self.tokens.last_mut()
        {
            text.truncate(text.trim_end().len());
        }

        self.strip_next = strip.strip_end();
        self.tokens.push(token);
    }
}

fn ends_with_unpaired_sign(text: &str) -> bool {
    let signs = text.chars().rev().take_while(|c| matches!(c, '$' | '%'));
    signs.count() % 2 == 1
}

/// Removes the indentation that all lines share. Blank lines neither count nor change.
fn dedent(tokens: &mut [Token]) {
    let mut shared = usize::MAX;
    let mut at_line_start = true;
    let mut lines = Vec::new();
    for token in tokens {
        let Token::Text(text) = token else {
            if at_line_start {
                shared = 0;
            }
            at_line_start = false;
            continue;
        };

        let starts_line = at_line_start;
        let ends_line = text.ends_with('\n');
        at_line_start = ends_line;

        let is_blank = ends_line && text.trim().is_empty();
        if starts_line && !is_blank {
            let indentation = text.chars().take_while(|c| c.is_whitespace()).count();
            shared = shared.min(indentation);
            lines.push(text);
        }
    }

    for line in lines {
        *line = line.chars().skip(shared).collect();
    }
}

fn assemble(tokens: Vec<Token>) -> ExprKind {
    let single = tokens.len() == 1;
    let (mut parts, _) = nest(&mut tokens.into_iter());
    match parts.pop() {
        None => ExprKind::String("".into()),
        Some(Part::Text(text)) if parts.is_empty() => ExprKind::String(normalized(&text)),
        // A template that is one interpolation and nothing else gives that value, whatever its type.
        Some(Part::Interpolation(inner)) if single => {
            ExprKind::Traversal(Box::new(inner), Vec::new())
        }
        Some(last) => ExprKind::Template(parts.into_iter().chain([last]).collect()),
    }
}

/// The parts up to the end of the current directive, and whether an `else` follows.
fn nest(tokens: &mut impl Iterator<Item = Token>) -> (Vec<Part>, bool) {
    let mut parts = Vec::new();
    while let Some(token) = tokens.next() {
        match (token, parts.last_mut()) {
            (Token::Text(text), Some(Part::Text(earlier))) => earlier.push_str(&text),
            (Token::Text(text), _) => parts.push(Part::Text(text)),
            (Token::Interpolation(expr), _) => parts.push(Part::Interpolation(expr)),
            (Token::If(condition), _) => {
                let (then, has_else) = nest(tokens);
                parts.push(Part::If {
                    condition,
                    then,
                    otherwise: if has_else { nest(tokens).0 } else { Vec::new() },
                });
            }
            (Token::For(key_name, value_name, collection), _) => {
                parts.push(Part::For {
                    key_name,
                    value_name,
                    collection,
                    body: nest(tokens).0,
                });
            }
            (Token::Else, _) => return (parts, true),
            (Token::End, _) => break,
        }
    }

    (parts, false)
}
