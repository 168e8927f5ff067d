//! A report's Markdown as one tree, and the writers that show it: at a terminal, as HTML and in
//! tickets.
//!
//! The tree holds no control character and no HTML. No writer lets its text become markup, a
//! mention or a command.

mod dialects;
pub mod html;
mod parser;
pub mod terminal;
mod tree;

pub use dialects::Dialect;
pub use parser::parse;
pub use tree::{Block, Span, plain};
