//! Parses a template within the stated bounds.

use std::ops::Range;

use minijinja::machinery::{self, Token, ast::Stmt, tokenize};

use crate::model::words::printable;

/// Names, numbers and operators in one `{{ }}` or `{% %}`.
pub const EXPRESSION_TOKENS: usize = 300;
pub const EXPRESSION_DEPTH: usize = 16;
/// `elif` branches in one template.
pub const TEMPLATE_BRANCHES: usize = 100;

#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct SyntaxError {
    /// Where in the source.
    pub bytes: Range<usize>,
    cause: Cause,
}

#[derive(Debug, thiserror::Error)]
enum Cause {
    #[error("{}{}", .0.kind(), .0.detail().map(|detail| format!(": {}", printable(detail))).unwrap_or_default())]
    Malformed(minijinja::Error),
    #[error(
        "the expression is longer than the limit of {EXPRESSION_TOKENS} names, values and \
         operators"
    )]
    TooLong,
    #[error("the expression is nested deeper than the limit of {EXPRESSION_DEPTH} levels")]
    TooDeep,
    #[error("the template has more than the limit of {TEMPLATE_BRANCHES} `elif` branches")]
    TooManyBranches,
}

pub fn parse(source: &str) -> Result<Stmt<'_>, SyntaxError> {
    check_bounds(source)?;
    machinery::parse(source, "", Default::default()).map_err(|error| SyntaxError {
        bytes: error.range().unwrap_or(0..0),
        cause: Cause::Malformed(error),
    })
}

/// The tree is built and walked by recursion, so its depth must be bounded before it exists.
fn check_bounds(source: &str) -> Result<(), SyntaxError> {
    let (mut tokens, mut brackets, mut blocks, mut branches, mut prefixes) =
        (0, 0usize, 0usize, 0, 0);
    let mut opens_tag = false;
    for (token, span) in tokenize(source, false, Default::default()).map_while(Result::ok) {
        tokens += 1;
        prefixes = if matches!(token, Token::Minus | Token::Plus | Token::Ident("not")) {
            prefixes + 1
        } else {
            0
        };
        match token {
            Token::VariableStart | Token::BlockStart => tokens = 0,
            Token::ParenOpen | Token::BracketOpen | Token::BraceOpen => brackets += 1,
            Token::ParenClose | Token::BracketClose | Token::BraceClose => {
                brackets = brackets.saturating_sub(1)
            }
            Token::Ident("elif") if opens_tag => branches += 1,
            Token::Ident("if" | "for") if opens_tag => blocks += 1,
            Token::Ident("endif" | "endfor") if opens_tag => blocks = blocks.saturating_sub(1),
            _ => {}
        }
        opens_tag = matches!(token, Token::BlockStart);
        let cause = if tokens > EXPRESSION_TOKENS {
            Cause::TooLong
        } else if brackets.max(blocks).max(prefixes) > EXPRESSION_DEPTH {
            Cause::TooDeep
        } else if branches > TEMPLATE_BRANCHES {
            Cause::TooManyBranches
        } else {
            continue;
        };
        return Err(SyntaxError {
            bytes: span.start_offset as usize..span.end_offset as usize,
            cause,
        });
    }
    Ok(())
}
