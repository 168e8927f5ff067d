//! One walk over a template finds what it refers to, and where an unknown value must be stopped.

use minijinja::machinery::ast::{BinOpKind, CallArg, CompareOpKind, Expr, Stmt};
use minijinja::value::ValueKind;

use super::{RESERVED, Unset};
use crate::model::words::code;
use crate::runbook::coerce::shortened;

/// A name and the fields written after it, up to the first that is worked out at run time.
pub(in crate::runbook) struct Reference {
    pub path: Vec<String>,
}

#[derive(Default)]
pub(in crate::runbook) struct Analysis {
    pub references: Vec<Reference>,
    pub filters: Vec<String>,
    pub tests: Vec<String>,
    /// Functions and methods.
    pub calls: Vec<String>,
    /// Set when the whole template is one bare name.
    pub sole_name: Option<String>,
    insertions: Vec<(usize, String)>,
}

/// What the place where a value is used asks of it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Demand {
    /// Under `is defined` or `default`.
    Nothing,
    /// The whole value of an argument, which an unset input omits.
    KnownOrUnset,
    /// The whole of a `{{ }}`, which `| default(none)` or an `if` with no `else` omits.
    KnownOrNone,
    Known,
    /// An operand of `<` and its like.
    Ordered,
    /// Such an operand, against a number.
    Numeric,
    /// An operand of `==`, `!=` or `in`, against a constant of this kind.
    Like(ValueKind),
}

impl Analysis {
    pub(super) fn of_value(source: &str, expression: &Expr, unset: Unset) -> Self {
        let mut walk = Walk { source, locals: Vec::new(), found: Self::default() };
        walk.expression(expression, if unset == Unset::Omitted { Demand::KnownOrUnset } else { Demand::KnownOrNone });
        if let Expr::Var(name) = expression {
            walk.found.sole_name = Some(name.id.into());
        }
        walk.found
    }

    pub(super) fn of_text(source: &str, tree: &Stmt) -> Result<Self, String> {
        let mut walk = Walk { source, locals: Vec::new(), found: Self::default() };
        walk.statements(std::slice::from_ref(tree))?;
        Ok(walk.found)
    }

    pub(super) fn with_checks(&self, source: &str) -> String {
        let mut insertions: Vec<_> = self.insertions.iter().collect();
        insertions.sort_by_key(|(offset, _)| *offset);
        let (mut checked, mut copied) = (String::new(), 0);
        for (offset, text) in insertions {
            checked.extend([&source[copied..*offset], text]);
            copied = *offset;
        }
        checked + &source[copied..]
    }
}

struct Walk<'a> {
    source: &'a str,
    /// Names that the template binds itself.
    locals: Vec<String>,
    found: Analysis,
}

impl Walk<'_> {
    fn statements(&mut self, statements: &[Stmt]) -> Result<(), String> {
        for statement in statements {
            match statement {
                Stmt::Template(whole) => self.statements(&whole.children)?,
                Stmt::EmitRaw(_) => {}
                Stmt::EmitExpr(emit) => self.expression(&emit.expr, Demand::KnownOrNone),
                Stmt::IfCond(branch) => {
                    self.expression(&branch.expr, Demand::Known);
                    self.statements(&branch.true_body)?;
                    self.statements(&branch.false_body)?;
                }
                Stmt::ForLoop(each) => {
                    self.expression(&each.iter, Demand::Known);
                    let outer = self.locals.len();
                    self.locals.push("loop".into());
                    self.bind(&each.target);
                    self.each(&each.filter_expr, Demand::Known);
                    self.statements(&each.body)?;
                    self.locals.truncate(outer);
                    self.statements(&each.else_body)?;
                }
                Stmt::Set(set) => {
                    self.expression(&set.expr, Demand::Known);
                    self.bind(&set.target);
                }
                _ => return Err("of the `{% %}` tags, a value takes only `if`, `for`, `set` and `raw`".into()),
            }
        }
        Ok(())
    }

    fn bind(&mut self, target: &Expr) {
        match target {
            Expr::Var(name) => self.locals.push(name.id.into()),
            Expr::List(names) => names.items.iter().for_each(|name| self.bind(name)),
            Expr::Tuple(names) => names.items.iter().for_each(|name| self.bind(name)),
            _ => {}
        }
    }

    fn each<'e, 's: 'e>(&mut self, expressions: impl IntoIterator<Item = &'e Expr<'s>>, demand: Demand) {
        expressions.into_iter().for_each(|expression| self.expression(expression, demand));
    }

    fn expression(&mut self, expression: &Expr, demand: Demand) {
        match expression {
            Expr::Const(_) => {}
            Expr::Var(_) | Expr::GetAttr(_) | Expr::GetItem(_) => {
                let path = self.lookup(expression).map(|(path, _)| path);
                let unset = demand == Demand::KnownOrUnset && is_input(expression);
                self.check(expression, if unset { Demand::Nothing } else { demand }, path.is_some());
                let outside = path.filter(|path| !self.locals.contains(&path[0]));
                self.found.references.extend(outside.map(|path| Reference { path }));
            }
            Expr::Filter(filter) => {
                self.found.filters.push(filter.name.into());
                let guards = matches!(filter.name, "default" | "d");
                let inner = if guards { Demand::Nothing } else { Demand::Known };
                self.each(filter.expr.iter().chain(filter.args.iter().map(argument)), inner);
                let omits = guards && filter.args.first().is_some_and(|fallback| omits(argument(fallback), demand));
                self.check(expression, if omits { Demand::Nothing } else { demand }, false);
            }
            Expr::Test(test) => {
                self.found.tests.push(test.name.into());
                let guards = matches!(test.name, "defined" | "undefined" | "none");
                self.expression(&test.expr, if guards { Demand::Nothing } else { Demand::Known });
                self.each(test.args.iter().map(argument), Demand::Known);
            }
            Expr::IfExpr(choice) => {
                self.expression(&choice.test_expr, Demand::Known);
                self.each([&choice.true_expr].into_iter().chain(&choice.false_expr), demand);
                if choice.false_expr.is_none()
                    && !matches!(demand, Demand::Nothing | Demand::KnownOrUnset | Demand::KnownOrNone)
                {
                    let end = choice.span().end_offset as usize;
                    self.found.insertions.push((end, " else none|_known('an `if` with no `else`')".into()));
                }
            }
            Expr::BinOp(pair) => {
                let orders = matches!(pair.op, BinOpKind::Lt | BinOpKind::Lte | BinOpKind::Gt | BinOpKind::Gte);
                let equates = matches!(pair.op, BinOpKind::Eq | BinOpKind::Ne | BinOpKind::In);
                self.operands(&[&pair.left, &pair.right], orders, equates);
            }
            Expr::Compare(chain) => {
                use CompareOpKind::{Gt, Gte, Lt, Lte};
                let operands: Vec<_> = [&chain.expr].into_iter().chain(chain.ops.iter().map(|op| &op.expr)).collect();
                self.operands(&operands, chain.ops.iter().all(|op| matches!(op.op, Lt | Lte | Gt | Gte)), true);
            }
            Expr::UnaryOp(single) => self.expression(&single.expr, Demand::Known),
            Expr::Slice(slice) => {
                let bounds = [&slice.start, &slice.stop, &slice.step].into_iter().flatten();
                self.each([&slice.expr].into_iter().chain(bounds), Demand::Known);
            }
            Expr::Call(call) => {
                self.found.calls.push(match &call.expr {
                    Expr::Var(function) => function.id.into(),
                    Expr::GetAttr(method) => method.name.into(),
                    other => other.description().into(),
                });
                self.each(call.args.iter().map(argument), Demand::Known);
            }
            Expr::List(list) => self.each(&list.items, Demand::Known),
            Expr::Tuple(tuple) => self.each(&tuple.items, Demand::Known),
            Expr::Map(map) => self.each(map.keys.iter().chain(&map.values), Demand::Known),
        }
    }

    fn operands(&mut self, operands: &[&Expr], orders: bool, equates: bool) {
        let constant = operands.iter().find_map(|operand| constant_kind(operand)).filter(|_| equates);
        let demand = match operands.iter().any(|operand| operand.as_const().is_some_and(|value| value.is_number())) {
            _ if !orders => constant.map_or(Demand::Known, Demand::Like),
            true => Demand::Numeric,
            false => Demand::Ordered,
        };
        self.each(operands.iter().copied(), demand);
    }

    /// Follows a chain of fields down to its name. The flag says whether every field so far was written out.
    fn lookup(&mut self, expression: &Expr) -> Option<(Vec<String>, bool)> {
        let (holder, field) = match expression {
            Expr::Var(name) => return Some((vec![name.id.into()], true)),
            Expr::GetAttr(get) => (&get.expr, Some(get.name.to_owned())),
            Expr::GetItem(get) => {
                self.expression(&get.subscript_expr, Demand::Known);
                (&get.expr, get.subscript_expr.as_const().map(|field| field.to_string()))
            }
            other => {
                self.expression(other, Demand::Nothing);
                return None;
            }
        };
        let (mut path, written_out) = self.lookup(holder)?;
        let written_out = written_out && field.is_some();
        path.extend(field.filter(|_| written_out));
        Some((path, written_out))
    }

    /// Puts a filter after the expression. Brackets keep it from binding to a test or a sign in front.
    fn check(&mut self, expression: &Expr, demand: Demand, bracketed: bool) {
        let filter = match demand {
            Demand::Nothing => return,
            Demand::Ordered => "_ordered",
            Demand::Numeric => "_numeric",
            Demand::Like(ValueKind::String) => "_text",
            Demand::Like(ValueKind::Number) => "_number",
            Demand::Like(ValueKind::Bool) => "_boolean",
            _ => "_known",
        };
        let (start, end) = (start_of(expression), expression.span().end_offset as usize);
        let what = serde_json::Value::from(code(shortened(self.source.get(start..end).unwrap_or_default())));
        if bracketed {
            self.found.insertions.push((start, "(".into()));
        }
        self.found.insertions.push((end, format!("|{filter}({what}){}", if bracketed { ")" } else { "" })));
    }
}

/// The span of a field or a filter leaves out what it is applied to.
fn start_of(expression: &Expr) -> usize {
    let holder = match expression {
        Expr::GetAttr(get) => Some(&get.expr),
        Expr::GetItem(get) => Some(&get.expr),
        Expr::Filter(filter) => filter.expr.as_ref(),
        _ => None,
    };
    holder.map_or(expression.span().start_offset as usize, start_of)
}

/// The kind of a constant, or of every item of a constant list.
fn constant_kind(expression: &Expr) -> Option<ValueKind> {
    let value = expression.as_const()?;
    if value.kind() != ValueKind::Seq {
        return Some(value.kind());
    }
    let mut kinds = value.try_iter().ok()?.map(|item| item.kind());
    kinds.next().filter(|first| kinds.all(|kind| kind == *first))
}

fn is_input(expression: &Expr) -> bool {
    matches!(expression, Expr::Var(name) if !RESERVED.contains(&name.id))
}

/// Whether this fallback of `default` asks for the value to be left out.
fn omits(fallback: &Expr, demand: Demand) -> bool {
    let none = fallback.as_const().is_some_and(|value| value.is_none());
    match demand {
        Demand::KnownOrUnset => none || is_input(fallback),
        Demand::KnownOrNone => none,
        _ => false,
    }
}

fn argument<'e, 's>(argument: &'e CallArg<'s>) -> &'e Expr<'s> {
    let (CallArg::Pos(value) | CallArg::Kwarg(_, value) | CallArg::PosSplat(value) | CallArg::KwargSplat(value)) =
        argument;
    value
}
