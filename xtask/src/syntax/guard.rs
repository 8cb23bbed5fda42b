//! Reading a condition: which values matter to it, and whether an input could change it.

use syn::{BinOp, Expr, Pat};

use super::macros::matches_arguments;
use super::names::{last_name, type_name};
use super::outline::Outline;
use super::scope::GuardOutcome;
use super::term::Operator;
use super::{Guard, Hint, Term};

const SETTING_WORDS: &[&str] = &[
    "option", "options", "opts", "config", "cfg", "settings", "flags", "features", "verbose",
    "deadline", "timeout",
];
/// Alone, `opt` is as often an `Option`.
const SETTING_FIELDS: &[&str] = &[".opt.", ".conf."];
const OUTSIDE_WORLD: &[&str] = &[
    "env::",
    "fs::",
    "File::",
    "io::",
    "Command::",
    "Instant::",
    "SystemTime::",
    ".write(",
    ".write_",
    "writer",
    ".flush(",
    ".read_to_",
    ".lock(",
    ".metadata(",
    ".exists(",
    ".is_terminal(",
];

impl Outline<'_> {
    /// A guard on a boolean.
    pub fn condition(&self, condition: &Expr, needs: GuardOutcome) -> Guard {
        Guard {
            hints: self.hints(condition, needs == GuardOutcome::True),
            ..self.outcome(condition, needs)
        }
    }

    /// A guard on what an expression gives.
    pub fn outcome(&self, expr: &Expr, needs: GuardOutcome) -> Guard {
        let span = self.span(expr);
        Guard {
            span,
            subject: None,
            needs,
            reached_in: span,
            reached_anywhere: false,
            hints: Vec::new(),
            on_setting: self.on_setting(expr),
            asks: asks(expr).unwrap_or_default(),
        }
    }

    /// Judged by its words alone, as there are no types here.
    pub fn on_setting(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Binary(either) if matches!(either.op, BinOp::Or(_)) => {
                self.on_setting(&either.left) && self.on_setting(&either.right)
            }
            // The operand that is evaluated last is the one that never gave way.
            Expr::Binary(both) if matches!(both.op, BinOp::And(_)) => self.on_setting(&both.right),
            Expr::Let(binding) => self.on_setting(&binding.expr),
            _ => {
                let text = self.text.quote(self.span(expr), 200);
                let mut words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
                OUTSIDE_WORLD.iter().chain(SETTING_FIELDS).any(|mark| text.contains(mark))
                    || words.any(|word| {
                        SETTING_WORDS.contains(&word)
                            || self.flow.switches.iter().any(|switch| switch == word)
                    })
            }
        }
    }

    /// A predicate of one expression, which takes nothing but `self` and needs a setting to hold.
    pub fn is_switch(&self, signature: &syn::Signature, body: &syn::Block) -> bool {
        let (syn::ReturnType::Type(_, ty), [syn::Stmt::Expr(expr, None)]) =
            (&signature.output, &body.stmts[..])
        else {
            return false;
        };
        let first = match expr {
            Expr::Binary(both) if matches!(both.op, BinOp::And(_)) => &both.left,
            only => only,
        };
        type_name(ty) == "bool"
            && signature.inputs.len() == usize::from(signature.receiver().is_some())
            && self.on_setting(first)
    }

    /// `holds` is the outcome that is wanted.
    pub fn hints(&self, condition: &Expr, holds: bool) -> Vec<Hint> {
        match condition {
            Expr::Paren(inner) => self.hints(&inner.expr, holds),
            Expr::Unary(not) => self.hints(&not.expr, !holds),
            Expr::Let(binding) => [
                Hint::for_match(self.pattern_hints(&binding.pat), holds),
                self.hints(&binding.expr, holds),
            ]
            .concat(),
            Expr::Macro(call) => matches_arguments(&call.mac)
                .map(|(_, pattern)| Hint::for_match(self.pattern_hints(&pattern), holds))
                .unwrap_or_default(),
            Expr::Binary(binary) => {
                let (variable, limit, flipped) =
                    match (binary.op, self.term(&binary.left), self.term(&binary.right)) {
                        (BinOp::And(_) | BinOp::Or(_), ..) => {
                            return [
                                self.hints(&binary.left, holds),
                                self.hints(&binary.right, holds),
                            ]
                            .concat();
                        }
                        (_, _, Some(limit)) => (&binary.left, limit, false),
                        (_, Some(limit), None) => (&binary.right, limit, true),
                        _ => return Vec::new(),
                    };
                let hint =
                    match (binary.op, flipped) {
                        (BinOp::Lt(_) | BinOp::Ge(_), false)
                        | (BinOp::Gt(_) | BinOp::Le(_), true) => Hint::StartsAt(limit),
                        (BinOp::Le(_) | BinOp::Gt(_), false)
                        | (BinOp::Ge(_) | BinOp::Lt(_), true) => Hint::EndsAt(limit),
                        (BinOp::Eq(_) | BinOp::Ne(_), _) => Hint::Equals(limit),
                        _ => return Vec::new(),
                    };
                let equal = holds != matches!(binary.op, BinOp::Ne(_));
                Hint::for_match(self.solve(variable, hint).into_iter().collect(), equal)
            }
            Expr::MethodCall(call) => match unwrapped(&call.receiver) {
                Expr::Range(range) if call.method == "contains" => self.range_hints(range),
                Expr::Array(values) if call.method == "contains" => {
                    self.looked_for(&values.elems, holds)
                }
                _ if is_comparison(&call.method.to_string()) => self.looked_for(&call.args, holds),
                _ => call
                    .args
                    .iter()
                    .filter_map(|arg| {
                        if let Expr::Closure(test) = arg {
                            Some(self.hints(&test.body, holds))
                        } else {
                            None
                        }
                    })
                    .flatten()
                    .collect(),
            },
            _ => Vec::new(),
        }
    }

    fn looked_for<'e>(&self, values: impl IntoIterator<Item = &'e Expr>, found: bool) -> Vec<Hint> {
        let terms = values.into_iter().filter_map(|value| self.term(value));
        Hint::for_match(terms.map(Hint::Is).collect(), found)
    }

    /// Turns a hint about `n - 10` into one about `n`, or into none if the arithmetic cannot be undone.
    fn solve(&self, variable: &Expr, hint: Hint) -> Option<Hint> {
        let step = match unwrapped(variable) {
            Expr::Cast(cast) => return self.solve(&cast.expr, hint),
            Expr::Binary(step) => step,
            Expr::Path(name)
                if self.flow.counters.iter().any(|counter| name.path.is_ident(counter)) =>
            {
                return None;
            }
            _ => return Some(hint),
        };
        let (inner, constant) = match (self.term(&step.left), self.term(&step.right)) {
            (_, Some(constant)) => (&step.left, constant),
            (Some(constant), None) if matches!(step.op, BinOp::Add(_) | BinOp::BitAnd(_)) => {
                (&step.right, constant)
            }
            // Between two variables, the hint is about what they come to.
            (None, None) => return Some(hint),
            _ => return None,
        };
        let with = |operator, limit| Term::Binary(operator, Box::new([limit, constant.clone()]));
        let undone = match (step.op, hint) {
            (BinOp::Add(_), hint) => hint.map(|limit| with(Operator::Sub, limit)),
            (BinOp::Sub(_), hint) => hint.map(|limit| with(Operator::Add, limit)),
            (BinOp::Div(_), Hint::StartsAt(limit) | Hint::Equals(limit)) => {
                Hint::StartsAt(with(Operator::Mul, limit))
            }
            (BinOp::Shr(_), Hint::StartsAt(limit) | Hint::Equals(limit)) => {
                Hint::StartsAt(with(Operator::Shl, limit))
            }
            (BinOp::Rem(_), Hint::Equals(rest)) => Hint::Equals(with(Operator::Add, rest)),
            (BinOp::BitAnd(_), Hint::Equals(Term::Integer(0))) => Hint::StartsAt(constant.clone()),
            (BinOp::BitAnd(_), Hint::Equals(bits)) => Hint::Is(bits),
            _ => return None,
        };
        self.solve(inner, undone)
    }

    pub fn pattern_hints(&self, pattern: &Pat) -> Vec<Hint> {
        let all = |patterns: &mut dyn Iterator<Item = &Pat>| {
            patterns.flat_map(|inner| self.pattern_hints(inner)).collect()
        };
        match pattern {
            Pat::Lit(literal) => Term::of_literal(&literal.lit).map(Hint::Is).into_iter().collect(),
            Pat::Range(range) => self.range_hints(range),
            Pat::Path(path) => Term::of_path(&path.path).map(Hint::Is).into_iter().collect(),
            Pat::Ident(name) => match &name.subpat {
                Some((_, inner)) => self.pattern_hints(inner),
                None => {
                    Term::of_path(&name.ident.clone().into()).map(Hint::Is).into_iter().collect()
                }
            },
            Pat::Guard(guarded) => {
                [self.pattern_hints(&guarded.pat), self.hints(&guarded.guard, true)].concat()
            }
            Pat::Paren(inner) => self.pattern_hints(&inner.pat),
            Pat::Reference(inner) => self.pattern_hints(&inner.pat),
            Pat::Or(inner) => all(&mut inner.cases.iter()),
            Pat::Tuple(inner) => all(&mut inner.elems.iter()),
            Pat::TupleStruct(inner) => all(&mut inner.elems.iter()),
            Pat::Slice(inner) => all(&mut inner.elems.iter()),
            Pat::Struct(inner) => all(&mut inner.fields.iter().map(|field| &*field.pat)),
            _ => Vec::new(),
        }
    }

    /// A catch-all arm begins where the numbers of the earlier arms end.
    pub fn arm_hints(&self, pattern: &Pat, earlier: &[syn::Arm]) -> Vec<Hint> {
        let hints = self.pattern_hints(pattern);
        if !hints.is_empty() || !matches!(pattern, Pat::Wild(_) | Pat::Ident(_)) {
            return hints;
        }
        let plain = earlier.iter().rev().take(64).filter(|arm| {
            matches!(
                arm.pat,
                Pat::Lit(_) | Pat::Range(_) | Pat::Or(_) | Pat::Ident(_) | Pat::Path(_)
            )
        });
        let earlier: Vec<_> = plain.flat_map(|arm| self.pattern_hints(&arm.pat)).collect();
        if earlier.is_empty() { earlier } else { vec![Hint::Beyond(earlier)] }
    }

    fn range_hints(&self, range: &syn::ExprRange) -> Vec<Hint> {
        let end = if let syn::RangeLimits::Closed(_) = range.limits {
            Hint::EndsAt
        } else {
            Hint::EndsBefore
        };
        let term = |bound: &Option<Box<Expr>>| self.term(bound.as_ref()?);
        // A range from 0 is nearly always of unsigned numbers, and has no lower side.
        let start =
            |from| if from == Term::Integer(0) { Hint::Is(from) } else { Hint::StartsAt(from) };
        term(&range.start).map(start).into_iter().chain(term(&range.end).map(end)).collect()
    }

    /// `expr` as a constant, if it may be one.
    pub fn term(&self, expr: &Expr) -> Option<Term> {
        match unwrapped(expr) {
            Expr::Lit(literal) => Term::of_literal(&literal.lit),
            Expr::Path(path) => path
                .path
                .get_ident()
                .and_then(|name| self.flow.locals.get(&name.to_string()).cloned())
                .or_else(|| Term::of_path(&path.path)),
            Expr::Cast(cast) => self.term(&cast.expr).map(|term| {
                Term::Cast(Box::new(term), self.text.slice(self.span(&cast.ty)).to_owned())
            }),
            Expr::Unary(syn::ExprUnary { op: syn::UnOp::Neg(_), expr, .. }) => {
                Some(Term::Binary(Operator::Sub, Box::new([Term::Integer(0), self.term(expr)?])))
            }
            Expr::Call(call)
                if call.args.len() == 1
                    && matches!(&*call.func, Expr::Path(name) if name.path.is_ident("Some") || name.path.is_ident("Ok")) =>
            {
                self.term(&call.args[0])
            }
            Expr::MethodCall(call) if call.method == "pow" && call.args.len() == 1 => {
                Some(Term::Binary(
                    Operator::Pow,
                    Box::new([self.term(&call.receiver)?, self.term(&call.args[0])?]),
                ))
            }
            Expr::Binary(binary) => {
                let operator = match binary.op {
                    BinOp::Add(_) => Operator::Add,
                    BinOp::Sub(_) => Operator::Sub,
                    BinOp::Mul(_) => Operator::Mul,
                    BinOp::Div(_) => Operator::Div,
                    BinOp::Shl(_) => Operator::Shl,
                    BinOp::Shr(_) => Operator::Shr,
                    BinOp::BitOr(_) => Operator::BitOr,
                    _ => return None,
                };
                let term = Term::Binary(
                    operator,
                    Box::new([self.term(&binary.left)?, self.term(&binary.right)?]),
                );
                term.is_small().then_some(term)
            }
            _ => None,
        }
    }
}

/// The callees of a condition such as `a.b() || !c()`. `None` if it has anything else.
pub fn asks(condition: &Expr) -> Option<Vec<String>> {
    match unwrapped(condition) {
        Expr::Unary(not) => asks(&not.expr),
        Expr::Binary(either) if matches!(either.op, BinOp::Or(_)) => {
            Some([asks(&either.left)?, asks(&either.right)?].concat())
        }
        Expr::Binary(both) if matches!(both.op, BinOp::And(_)) => asks(&both.right),
        Expr::MethodCall(call) if call.args.is_empty() => Some(vec![call.method.to_string()]),
        Expr::Call(call) if call.args.is_empty() => {
            let Expr::Path(callee) = &*call.func else { return None };
            Some(vec![last_name(&callee.path)])
        }
        _ => None,
    }
}

fn unwrapped(expr: &Expr) -> &Expr {
    match expr {
        Expr::Paren(inner) => unwrapped(&inner.expr),
        Expr::Reference(inner) => unwrapped(&inner.expr),
        other => other,
    }
}

fn is_comparison(method: &str) -> bool {
    [
        "starts_with",
        "ends_with",
        "contains",
        "strip_",
        "eq",
        "find",
        "rfind",
        "split_once",
        "consume",
        "eat",
        "expect",
        "accept",
    ]
    .iter()
    .any(|prefix| method.starts_with(prefix))
}
