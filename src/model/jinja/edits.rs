//! Puts text round the expressions of a template's source.

use std::cmp::Reverse;
use std::ops::Range;

use minijinja::machinery::ast::{Expr, UnaryOpKind};
use minijinja::machinery::{Token, tokenize};

use super::tree::children;
use crate::model::words::code;

const MAX_QUOTED_LENGTH: usize = 80;

pub struct Edits<'s> {
    source: &'s str,
    /// Where each round bracket is, and whether it opens.
    brackets: Vec<(usize, bool)>,
    wraps: Vec<(Range<usize>, &'static str, String)>,
}

impl<'s> Edits<'s> {
    pub fn new(source: &'s str) -> Self {
        let tokens = tokenize(source, false, Default::default()).map_while(Result::ok);
        let brackets = tokens.filter_map(|(token, span)| match token {
            Token::ParenOpen | Token::ParenClose => Some((
                span.start_offset as usize,
                matches!(token, Token::ParenOpen),
            )),
            _ => None,
        });
        Self {
            source,
            brackets: brackets.collect(),
            wraps: Vec::new(),
        }
    }

    /// `before` holds only opening brackets. Of two wraps round one expression, the later is the
    /// outer.
    pub fn wrap(&mut self, expression: &Expr, before: &'static str, after: &str) {
        self.wraps
            .push((self.extent(expression), before, after.into()));
    }

    /// The parser's spans end rightly, but most begin elsewhere.
    pub fn extent(&self, expression: &Expr) -> Range<usize> {
        let (start, end) = (
            self.first_word(expression),
            expression.span().end_offset as usize,
        );
        let first = self.brackets.partition_point(|(offset, _)| *offset < start);
        let (mut open, mut opened_before) = (0, 0);
        for (_, opens) in self.brackets[first..]
            .iter()
            .take_while(|(offset, _)| *offset < end)
        {
            match (opens, open) {
                (true, _) => open += 1,
                (false, 0) => opened_before += 1,
                (false, _) => open -= 1,
            }
        }
        if opened_before == 0 {
            start..end
        } else {
            self.brackets[first.saturating_sub(opened_before)].0..end
        }
    }

    fn first_word(&self, expression: &Expr) -> usize {
        let own = expression.span().start_offset as usize;
        let inner = || {
            children(expression)
                .first()
                .map_or(own, |first| self.first_word(first))
        };
        match expression {
            Expr::List(_) | Expr::Map(_) => own,
            // `is not` and `not in` are parsed as a `not` too.
            Expr::UnaryOp(single)
                if matches!(single.op, UnaryOpKind::Neg)
                    || self.source[own..].starts_with("not") =>
            {
                own.min(inner())
            }
            _ => inner(),
        }
    }

    /// The expression as a code span, for a message.
    pub fn quoted(&self, expression: &Expr) -> String {
        let text = self.source.get(self.extent(expression)).unwrap_or_default();
        match text.char_indices().nth(MAX_QUOTED_LENGTH) {
            Some((end, _)) => code(format!("{}…", &text[..end])),
            None => code(text),
        }
    }

    /// The same, as a text in the template's own syntax.
    pub fn literal(&self, expression: &Expr) -> String {
        serde_json::Value::from(self.quoted(expression)).to_string()
    }

    pub fn apply(&self) -> String {
        let closing = self
            .wraps
            .iter()
            .map(|(extent, _, after)| (extent.end, extent.start, after.as_str()));
        let opening = self
            .wraps
            .iter()
            .map(|(extent, before, _)| (extent.start, 0, *before));
        let mut insertions: Vec<_> = closing.chain(opening).collect();
        insertions.sort_by_key(|&(offset, start, _)| (offset, Reverse(start)));
        let (mut edited, mut copied) = (String::new(), 0);
        for (offset, _, text) in insertions {
            edited.extend([&self.source[copied..offset], text]);
            copied = offset;
        }
        edited + &self.source[copied..]
    }
}
