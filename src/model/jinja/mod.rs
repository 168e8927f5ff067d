//! The guards on every template that a user writes: in a runbook, a report or a webhook.
//!
//! minijinja ranks any text above any number, and its fuel does not count the parts that lists
//! share. Its operators cannot be replaced, so a template's source gets a filter round each one
//! that needs a guard.

mod comparisons;
mod edits;
pub mod sizes;
pub mod syntax;
pub mod tree;

use minijinja::machinery::ast::{BinOpKind, CallArg, Expr, Stmt};
use minijinja::{Environment, Error, ErrorKind};

pub use comparisons::{Relation, Sort, is_duration, is_unknown, unlike};
pub use edits::Edits;
pub use sizes::{BYTES_PER_VALUE, field};
pub use syntax::{SyntaxError, parse};

/// What a test of equality makes of an unknown value. None is ever ordered, or counted into a
/// total.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unknown {
    Refused,
    Unequal,
}

/// Gives an environment what [`guarded`] source needs, and guards its filters and tests.
pub fn install(environment: &mut Environment, unknown: Unknown) {
    comparisons::install(environment, unknown);
    sizes::install(environment);
}

pub fn guarded(source: &str) -> Result<String, Error> {
    let tree = parse(source).map_err(invalid)?;
    let mut edits = Edits::new(source);
    guard(&tree, &mut edits);
    Ok(edits.apply())
}

pub fn guard(statement: &Stmt, edits: &mut Edits) {
    let (expressions, bodies) = tree::parts(statement);
    expressions
        .into_iter()
        .for_each(|expression| guard_expression(expression, false, edits));
    bodies
        .into_iter()
        .flatten()
        .for_each(|statement| guard(statement, edits));
    // A namespace could otherwise come to hold itself.
    if let Stmt::Set(set) = statement
        && !matches!(set.target, Expr::Var(_))
    {
        edits.wrap(&set.expr, "(", ")|_held");
    }
}

/// One guard serves a whole sum or product, whose lists are not walked before it ends.
fn guard_expression(expression: &Expr, in_arithmetic: bool, edits: &mut Edits) {
    let repeats = matches!(expression, Expr::BinOp(pair) if matches!(pair.op, BinOpKind::Add | BinOpKind::Mul));
    tree::children(expression)
        .into_iter()
        .for_each(|child| guard_expression(child, repeats, edits));
    match expression {
        Expr::BinOp(_) if repeats && !in_arithmetic => edits.wrap(expression, "(", ")|_made"),
        Expr::Slice(_) => edits.wrap(expression, "(", "|_made)"),
        Expr::List(_) | Expr::Map(_) if expression.as_const().is_none() => {
            edits.wrap(expression, "(", "|_held)")
        }
        // In `set` it may have no brackets of its own.
        Expr::Tuple(_) if expression.as_const().is_none() => {
            edits.wrap(expression, "((", ")|_held)")
        }
        Expr::Call(call) => match &call.expr {
            Expr::Var(function) if function.id == "range" => {}
            Expr::Var(function) if function.id == "namespace" => {
                call.args
                    .iter()
                    .for_each(|given| edits.wrap(tree::argument(given), "(", ")|_held"));
            }
            _ => edits.wrap(expression, "(", "|_held)"),
        },
        // Brackets at the start of a bare argument would pass for the test's own.
        Expr::Test(test) => {
            if let [CallArg::Pos(only)] = test.args.as_slice() {
                edits.wrap(only, "(", ")");
            }
        }
        _ => {}
    }
    let operands = tree::comparison(expression);
    let id = operands
        .first()
        .map(|(_, first)| edits.extent(first).end)
        .unwrap_or_default();
    for (relation, operand) in operands {
        let relation = relation.map_or("", Relation::test);
        edits.wrap(
            operand,
            "(",
            &format!(")|_operand({id}, '{relation}', {})", edits.literal(operand)),
        );
    }
}

pub fn invalid(detail: impl ToString) -> Error {
    Error::new(ErrorKind::InvalidOperation, detail.to_string())
}

pub fn undefined(what: &str) -> Error {
    let detail = format!(
        "{what} is undefined (unknown, skipped or unset); guard it with `is defined` or `| \
         default(…)`"
    );
    Error::new(ErrorKind::UndefinedError, detail)
}
