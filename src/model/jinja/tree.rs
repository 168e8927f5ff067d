//! The parts of a parsed template.

use minijinja::machinery::ast::{BinOpKind, CallArg, CompareOpKind, Expr, Stmt};

use super::Relation;

/// The expressions that a statement works out, and the statements inside it.
pub fn parts<'t, 's>(statement: &'t Stmt<'s>) -> (Vec<&'t Expr<'s>>, Vec<&'t [Stmt<'s>]>) {
    match statement {
        Stmt::Template(whole) => (vec![], vec![&whole.children]),
        Stmt::EmitExpr(emit) => (vec![&emit.expr], vec![]),
        Stmt::IfCond(branch) => (
            vec![&branch.expr],
            vec![&branch.true_body, &branch.false_body],
        ),
        Stmt::ForLoop(each) => (
            [&each.iter].into_iter().chain(&each.filter_expr).collect(),
            vec![&each.body, &each.else_body],
        ),
        Stmt::Set(set) => (vec![&set.expr], vec![]),
        Stmt::SetBlock(set) => (set.filter.iter().collect(), vec![&set.body]),
        Stmt::WithBlock(with) => (
            with.assignments.iter().map(|(_, value)| value).collect(),
            vec![&with.body],
        ),
        Stmt::AutoEscape(block) => (vec![&block.enabled], vec![&block.body]),
        Stmt::FilterBlock(block) => (vec![&block.filter], vec![&block.body]),
        Stmt::Block(block) => (vec![], vec![&block.body]),
        Stmt::Macro(declared) => (declared.defaults.iter().collect(), vec![&declared.body]),
        Stmt::CallBlock(block) => {
            let given = block
                .call
                .args
                .iter()
                .map(argument)
                .chain(&block.macro_decl.defaults);
            (given.collect(), vec![&block.macro_decl.body])
        }
        Stmt::Do(action) => (action.call.args.iter().map(argument).collect(), vec![]),
        Stmt::Include(include) => (vec![&include.name], vec![]),
        Stmt::Extends(extends) => (vec![&extends.name], vec![]),
        Stmt::Import(import) => (vec![&import.expr], vec![]),
        Stmt::FromImport(import) => (vec![&import.expr], vec![]),
        Stmt::EmitRaw(_) => (vec![], vec![]),
    }
}

/// In the order in which they are written, but for a mapping's.
pub fn children<'t, 's>(expression: &'t Expr<'s>) -> Vec<&'t Expr<'s>> {
    let called = |first: Option<&'t Expr<'s>>, rest: &'t [CallArg<'s>]| {
        first.into_iter().chain(rest.iter().map(argument)).collect()
    };
    match expression {
        Expr::Var(_) | Expr::Const(_) => vec![],
        Expr::Slice(slice) => [&slice.expr]
            .into_iter()
            .chain(
                [&slice.start, &slice.stop, &slice.step]
                    .into_iter()
                    .flatten(),
            )
            .collect(),
        Expr::UnaryOp(single) => vec![&single.expr],
        Expr::BinOp(pair) => vec![&pair.left, &pair.right],
        Expr::Compare(chain) => [&chain.expr]
            .into_iter()
            .chain(chain.ops.iter().map(|op| &op.expr))
            .collect(),
        Expr::IfExpr(choice) => [&choice.true_expr, &choice.test_expr]
            .into_iter()
            .chain(&choice.false_expr)
            .collect(),
        Expr::Filter(filter) => called(filter.expr.as_ref(), &filter.args),
        Expr::Test(test) => called(Some(&test.expr), &test.args),
        Expr::Call(call) => called(Some(&call.expr), &call.args),
        Expr::GetAttr(get) => vec![&get.expr],
        Expr::GetItem(get) => vec![&get.expr, &get.subscript_expr],
        Expr::List(list) => list.items.iter().collect(),
        Expr::Tuple(tuple) => tuple.items.iter().collect(),
        Expr::Map(map) => map.keys.iter().chain(&map.values).collect(),
    }
}

/// The operands of a comparison, each with its relation to the one before. Empty for any other
/// expression.
pub fn comparison<'t, 's>(expression: &'t Expr<'s>) -> Vec<(Option<Relation>, &'t Expr<'s>)> {
    match expression {
        Expr::BinOp(pair) => {
            let relation = match pair.op {
                BinOpKind::Eq | BinOpKind::Ne => Relation::Equality,
                BinOpKind::Lt | BinOpKind::Lte | BinOpKind::Gt | BinOpKind::Gte => Relation::Order,
                BinOpKind::In => Relation::Membership,
                _ => return Vec::new(),
            };
            vec![(None, &pair.left), (Some(relation), &pair.right)]
        }
        Expr::Compare(chain) => {
            let rest = chain.ops.iter().map(|link| {
                let relation = match link.op {
                    CompareOpKind::Eq | CompareOpKind::Ne => Relation::Equality,
                    CompareOpKind::In | CompareOpKind::NotIn => Relation::Membership,
                    _ => Relation::Order,
                };
                (Some(relation), &link.expr)
            });
            [(None, &chain.expr)].into_iter().chain(rest).collect()
        }
        _ => Vec::new(),
    }
}

pub fn argument<'t, 's>(argument: &'t CallArg<'s>) -> &'t Expr<'s> {
    let (CallArg::Pos(value)
    | CallArg::Kwarg(_, value)
    | CallArg::PosSplat(value)
    | CallArg::KwargSplat(value)) = argument;
    value
}
