//! Parses a template within the stated bounds.

use std::ops::Range;

use minijinja::machinery::{self, Token, ast::Stmt, tokenize};

use super::explain;
use crate::runbook::bounds::{EXPRESSION_DEPTH, EXPRESSION_TOKENS, TEMPLATE_BRANCHES};

/// Where in the source, and what.
type Error = (Range<usize>, String);

pub(in crate::runbook) fn check_syntax(source: &str) -> Result<(), Error> {
    parse(source).map(drop)
}

pub(super) fn parse(source: &str) -> Result<Stmt<'_>, Error> {
    check_bounds(source)?;
    machinery::parse(source, "", Default::default()).map_err(|error| (error.range().unwrap_or(0..0), explain(error)))
}

/// The tree is built and walked by recursion, so its depth must be bounded before it exists.
fn check_bounds(source: &str) -> Result<(), Error> {
    let (mut tokens, mut brackets, mut blocks, mut branches, mut prefixes) = (0, 0usize, 0usize, 0, 0);
    let mut opens_tag = false;
    for (token, span) in tokenize(source, false, Default::default()).map_while(Result::ok) {
        tokens += 1;
        prefixes = if matches!(token, Token::Minus | Token::Plus | Token::Ident("not")) { prefixes + 1 } else { 0 };
        match token {
            Token::VariableStart | Token::BlockStart => tokens = 0,
            Token::ParenOpen | Token::BracketOpen | Token::BraceOpen => brackets += 1,
            Token::ParenClose | Token::BracketClose | Token::BraceClose => brackets = brackets.saturating_sub(1),
            Token::Ident("elif") if opens_tag => branches += 1,
            Token::Ident("if" | "for") if opens_tag => blocks += 1,
            Token::Ident("endif" | "endfor") if opens_tag => blocks = blocks.saturating_sub(1),
            _ => {}
        }
        opens_tag = matches!(token, Token::BlockStart);
        let excess = if tokens > EXPRESSION_TOKENS {
            format!("the expression is longer than the limit of {EXPRESSION_TOKENS} names, values and operators")
        } else if brackets.max(blocks).max(prefixes) > EXPRESSION_DEPTH {
            format!("the expression is nested deeper than the limit of {EXPRESSION_DEPTH} levels")
        } else if branches > TEMPLATE_BRANCHES {
            format!("the template has more than the limit of {TEMPLATE_BRANCHES} `elif` branches")
        } else {
            continue;
        };
        return Err((span.start_offset as usize..span.end_offset as usize, excess));
    }
    Ok(())
}
