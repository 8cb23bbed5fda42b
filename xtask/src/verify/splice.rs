//! Putting every mutant of a file into its text at once, each behind a switch. No line moves.

use std::cmp::Reverse;
use std::ops::Range;

use super::plan::{SiteId, SiteKind};
use crate::model::span::{Pos, Span, Text};
use crate::syntax::mutations::{Entry, Form, Loop, Operands};

/// The name by which every crate knows `hook/probe.rs`.
pub const PROBE: &str = "goldcov_probe";

pub struct Spliced {
    pub text: String,
    /// The bytes of `text` that each site put there, in order.
    pub added: Vec<(Range<usize>, SiteId)>,
}

/// Text that takes the place of some bytes, of which there are mostly none.
struct Piece {
    bytes: Range<usize>,
    order: Order,
    site: SiteId,
    text: String,
}

/// Of the pieces at one place, so that they nest. Of two sites around the same code, the first is outside.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Order {
    Closes {
        start: Reverse<Pos>,
        site: Reverse<SiteId>,
    },
    /// A condition of an arm's guard.
    Guards,
    Replaces,
    Opens {
        end: Reverse<Pos>,
        site: SiteId,
    },
}

pub fn splice<'a>(
    source: &Text,
    sites: impl IntoIterator<Item = (SiteId, &'a SiteKind)>,
) -> Spliced {
    let mut pieces = Vec::new();
    for (site, kind) in sites {
        SiteWriter { source, site, pieces: &mut pieces }.write(kind);
    }
    pieces.sort_by(|a, b| (a.bytes.start, &a.order).cmp(&(b.bytes.start, &b.order)));

    let (mut text, mut added) = (String::new(), Vec::new());
    let (mut copied, mut last_guard) = (0, None);
    for piece in pieces {
        text += &source.as_str()[copied..piece.bytes.start];
        let start = text.len();
        if piece.order == Order::Guards {
            text += if last_guard == Some(piece.bytes.start) { " && " } else { " if " };
            last_guard = Some(piece.bytes.start);
        }
        text += &piece.text;
        added.push((start..text.len(), piece.site));
        copied = piece.bytes.end;
    }
    text += &source.as_str()[copied..];
    Spliced { text, added }
}

struct SiteWriter<'a> {
    source: &'a Text,
    site: SiteId,
    pieces: &'a mut Vec<Piece>,
}

impl SiteWriter<'_> {
    fn write(&mut self, kind: &SiteKind) {
        match kind {
            SiteKind::Mutant(mutation) => self.switch(&mutation.form),
            SiteKind::Entry(Entry::Statements(statements)) => {
                self.at_start_of(*statements, format!("{PROBE}::on({});", self.site))
            }
            SiteKind::Entry(Entry::Value(value)) => {
                self.around(*value, format!("{{ {PROBE}::on({}); ", self.site), " }".to_owned())
            }
            SiteKind::Loop(Loop { whole, statements }) => {
                self.around(*whole, "{ let mut goldcov_turns = 0; ".to_owned(), " }".to_owned());
                self.at_start_of(*statements, format!("{PROBE}::turn(&mut goldcov_turns);"));
            }
        }
    }

    /// Operands are repeated or borrowed, and never passed to a function, so that types are inferred,
    /// values moved and temporaries dropped as in the original.
    fn switch(&mut self, form: &Form) {
        let id = self.site;
        let on = format!("{PROBE}::on({id})");
        match form {
            Form::Either { expr, mutated } => {
                self.around(*expr, format!("(if {on} {{ {mutated} }} else {{ "), " })".to_owned())
            }
            Form::Comparison { operands: Operands { whole, operator }, mutated } => {
                let with = |operator| format!("*goldcov_left {operator} *goldcov_right");
                let choice = format!(
                    "{PROBE}::choose({id}, {}, {})",
                    with(self.source.slice(*operator)),
                    with(mutated)
                );
                self.around(
                    *whole,
                    "(match (&(".to_owned(),
                    format!(")) {{ (goldcov_left, goldcov_right) => {choice} }})"),
                );
                self.replace(*operator, "), &(".to_owned());
            }
            Form::Inverted { expr } => {
                self.around(*expr, format!("{PROBE}::invert({id}, "), ")".to_owned())
            }
            Form::Forced { condition, value, .. } => self.around(
                *condition,
                format!("(if {on} {{ {value} }} else {{ {PROBE}::seen({id}, "),
                format!(", {value}) }})"),
            ),
            // Either operator gives its right side for one value of its left, and else gives the left.
            Form::Connective { operands: Operands { whole, operator }, is_and } => {
                let goes_on = format!("goldcov_left {} {on}", if *is_and { "!=" } else { "==" });
                self.around(
                    *whole,
                    "({ let goldcov_left: bool = ".to_owned(),
                    ", goldcov_left) } else { goldcov_left } })".to_owned(),
                );
                self.replace(*operator, format!("; if {goes_on} {{ {PROBE}::seen({id}, true && "));
            }
            Form::Skipped { statement } => {
                self.around(*statement, format!("if !{on} {{ "), " };".to_owned())
            }
            Form::Returned { statements, value } => {
                self.at_start_of(*statements, format!("if {on} {{ return {value}; }}"))
            }
            Form::Unmatched { pattern, kept: None } => {
                self.insert(pattern.end, Order::Guards, format!("!{on}"))
            }
            Form::Unmatched { pattern, kept: Some(kept) } => {
                let value = format!("goldcov_value_{id}");
                self.around(*pattern, format!("ref {value} @ ("), ")".to_owned());
                self.insert(
                    pattern.end,
                    Order::Guards,
                    format!("match *{value} {{ {kept} => true, _ => !{on} }}"),
                );
            }
        }
    }

    /// With a space on each side, since a keyword may touch the code.
    fn around(&mut self, code: Span, before: String, after: String) {
        let site = self.site;
        self.insert(
            code.start,
            Order::Opens { end: Reverse(code.end), site },
            format!(" {before}"),
        );
        self.insert(
            code.end,
            Order::Closes { start: Reverse(code.start), site: Reverse(site) },
            after,
        );
    }

    fn at_start_of(&mut self, statements: Span, first: String) {
        let order = Order::Opens { end: Reverse(statements.end), site: self.site };
        self.insert(statements.start, order, first);
    }

    fn insert(&mut self, at: Pos, order: Order, text: String) {
        let at = self.source.offset(at);
        self.pieces.push(Piece { bytes: at..at, order, site: self.site, text });
    }

    fn replace(&mut self, code: Span, text: String) {
        let bytes = self.source.offset(code.start)..self.source.offset(code.end);
        self.pieces.push(Piece { bytes, order: Order::Replaces, site: self.site, text });
    }
}
