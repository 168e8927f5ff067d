//! Charts of a group's lag: as text for Markdown and terminals, and as SVG in a page of HTML.

mod html;
mod plot;
mod svg;
mod text;

pub use html::html_page;
pub use text::lag_chart;

#[cfg(test)]
mod tests;
