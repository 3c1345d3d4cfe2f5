//! Prints diagnostics as rustc does, as text or as its JSON.

use std::io::{IsTerminal, Write};
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Origin, Renderer, Snippet};
use serde_json::{Value, json};

use crate::settings::Format;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Error,
    Warning,
}

/// Where an expression starts. Lines and columns count from one, and columns count bytes.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Diagnostic {
    /// First, so that diagnostics sort as the source runs.
    pub span: Option<Span>,
    pub level: Level,
    pub message: String,
    /// Stands beside the underlined code.
    pub label: String,
    pub notes: Vec<String>,
    pub help: Option<String>,
}

/// The source line of a span.
struct Excerpt {
    line: String,
    /// Where the line starts in its file.
    start: usize,
    underlined: Range<usize>,
}

impl Diagnostic {
    pub fn new(level: Level, message: String) -> Diagnostic {
        Diagnostic {
            level,
            message,
            span: None,
            label: String::new(),
            notes: Vec::new(),
            help: None,
        }
    }

    pub fn emit(&self, format: Format) {
        let excerpt = self
            .span
            .as_ref()
            .and_then(|span| Excerpt::find(&std::fs::read_to_string(&span.file).ok()?, span));
        let mut stderr = std::io::stderr().lock();
        let is_coloured = stderr.is_terminal() && std::env::var_os("NO_COLOR").is_none();
        let text = match format {
            Format::Json => self.json(excerpt.as_ref()).to_string() + "\n",
            Format::Text if is_coloured => self.text(excerpt.as_ref(), Renderer::styled()),
            Format::Text => self.text(excerpt.as_ref(), Renderer::plain()),
        };
        // There is nowhere left to report a failure to.
        let _ = stderr.write_all(text.as_bytes());
    }

    /// The same words for a panic, which has no source at hand.
    pub fn panic_message(&self) -> String {
        let mut lines = vec![format!("{}: {}", self.message, self.label)];
        lines.extend(
            self.span.iter().map(|at| format!("  --> {}:{}:{}", at.file, at.line, at.column)),
        );
        lines.extend(self.notes.iter().map(|note| format!("   = note: {note}")));
        lines.extend(
            self.help
                .iter()
                .map(|help| format!("   = help: {}", help.replace('\n', "\n           "))),
        );
        lines.join("\n")
    }

    fn text(&self, excerpt: Option<&Excerpt>, renderer: Renderer) -> String {
        use annotate_snippets::Level as Kind;
        let kind = if self.level == Level::Error { Kind::ERROR } else { Kind::WARNING };
        let mut group = Group::with_title(kind.primary_title(&self.message));
        let label = Some(&self.label).filter(|label| !label.is_empty());
        if let Some((span, excerpt)) = self.span.as_ref().zip(excerpt) {
            let underline = AnnotationKind::Primary.span(excerpt.underlined.clone()).label(label);
            let snippet =
                Snippet::source(&excerpt.line).path(&span.file).line_start(span.line as usize);
            group = group.element(snippet.annotation(underline));
        } else {
            let origin = |span: &Span| {
                Origin::path(span.file.clone())
                    .line(span.line as usize)
                    .char_column(span.column as usize)
            };
            group = group
                .elements(self.span.as_ref().map(origin))
                .elements(label.map(|it| Kind::NOTE.message(it)));
        }
        group = group.elements(self.notes.iter().map(|note| Kind::NOTE.message(note)));
        group = group.elements(self.help.iter().map(|help| Kind::HELP.message(help)));
        renderer.render(&[group]) + "\n\n"
    }

    fn json(&self, excerpt: Option<&Excerpt>) -> Value {
        let child = |level: &str, message: &String| json!({ "message": message, "code": null, "level": level, "spans": [], "children": [], "rendered": null });
        let cause = Some(&self.label).filter(|label| self.span.is_none() && !label.is_empty());
        let notes = cause.into_iter().chain(&self.notes).map(|note| child("note", note));
        json!({
            "$message_type": "diagnostic",
            "message": self.message,
            "code": null,
            "level": if self.level == Level::Error { "error" } else { "warning" },
            "spans": Vec::from_iter(self.span.iter().map(|span| self.json_span(span, excerpt))),
            "children": Vec::from_iter(notes.chain(self.help.iter().map(|help| child("help", help)))),
            "rendered": self.text(excerpt, Renderer::plain()),
        })
    }

    fn json_span(&self, span: &Span, excerpt: Option<&Excerpt>) -> Value {
        let column = excerpt.map_or(span.column.max(1) as usize, |it| {
            it.line[..it.underlined.start].chars().count() + 1
        });
        let bytes =
            excerpt.map_or(0..0, |it| it.start + it.underlined.start..it.start + it.underlined.end);
        let end = column + excerpt.map_or(1, |it| it.line[it.underlined.clone()].chars().count());
        let text = excerpt
            .map(|it| json!({ "text": it.line, "highlight_start": column, "highlight_end": end }));
        json!({
            "file_name": span.file,
            "byte_start": bytes.start,
            "byte_end": bytes.end,
            "line_start": span.line,
            "line_end": span.line,
            "column_start": column,
            "column_end": end,
            "is_primary": true,
            "text": Vec::from_iter(text),
            "label": self.label,
            "suggested_replacement": null,
            "suggestion_applicability": null,
            "expansion": null,
        })
    }
}

impl Excerpt {
    fn find(source: &str, span: &Span) -> Option<Excerpt> {
        let mut lines = source.split_inclusive('\n');
        let start = lines.by_ref().take((span.line as usize).checked_sub(1)?).map(str::len).sum();
        let line = lines.next()?.trim_end();
        let first = match span.column.checked_sub(1) {
            Some(skipped) => {
                Some(skipped as usize).filter(|&at| at < line.len() && line.is_char_boundary(at))?
            }
            None => line.len() - line.trim_start().len(),
        };
        let underlined = first..first + expression_length(&line[first..]);
        Some(Excerpt { line: line.to_owned(), start, underlined })
    }
}

/// Debug info says only where an expression starts. This takes a path with its brackets, as far
/// as the line goes.
fn expression_length(text: &str) -> usize {
    let mut depth = 0;
    for (at, letter) in text.char_indices() {
        match letter {
            '(' | '[' => depth += 1,
            ')' | ']' if depth == 1 => return at + 1,
            ')' | ']' if depth > 1 => depth -= 1,
            _ if depth > 0 || at == 0 || letter.is_alphanumeric() || "_:!".contains(letter) => {}
            _ => return at,
        }
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = "fn é() {\n    let k = unsafe { bessel_k(nu, (r)) };\n}\n";

    fn example() -> (Diagnostic, Option<Excerpt>) {
        let span = Span { file: "src/kernel.rs".into(), line: 2, column: 22 };
        let excerpt = Excerpt::find(SOURCE, &span);
        let diagnostic = Diagnostic {
            span: Some(span),
            label: "the body is not available".into(),
            notes: vec!["reached from `d_loss`".into()],
            help: Some("give it a rule".into()),
            ..Diagnostic::new(Level::Error, "cannot differentiate the call to `bessel_k`".into())
        };
        (diagnostic, excerpt)
    }

    #[test]
    fn text_has_rustcs_form() {
        let (diagnostic, excerpt) = example();
        let expected = "\
error: cannot differentiate the call to `bessel_k`
 --> src/kernel.rs:2:22
  |
2 |     let k = unsafe { bessel_k(nu, (r)) };
  |                      ^^^^^^^^^^^^^^^^^ the body is not available
  |
  = note: reached from `d_loss`
  = help: give it a rule

";
        assert_eq!(diagnostic.text(excerpt.as_ref(), Renderer::plain()), expected);
    }

    #[test]
    fn json_spans_cover_the_expression() {
        let (diagnostic, excerpt) = example();
        let span = &diagnostic.json(excerpt.as_ref())["spans"][0];
        let [start, end] =
            ["byte_start", "byte_end"].map(|key| span[key].as_u64().unwrap() as usize);
        assert_eq!(&SOURCE[start..end], "bessel_k(nu, (r))");
        assert_eq!((&span["column_start"], &span["column_end"]), (&json!(22), &json!(39)));
    }

    #[test]
    fn the_cause_survives_a_missing_file() {
        let text = example().0.text(None, Renderer::plain());
        assert!(text.contains("--> src/kernel.rs:2:22"), "{text}");
        assert!(text.contains("note: the body is not available"), "{text}");
    }

    #[test]
    fn a_file_that_changed_gives_no_excerpt() {
        let at = |line, column| Excerpt::find(SOURCE, &Span { file: String::new(), line, column });
        assert!(at(9, 1).is_none() && at(1, 80).is_none() && at(0, 0).is_none());
    }
}
