//! Charts of a group's lag: as text for Markdown and terminals, and as SVG in a page of HTML.

mod chart;
mod html;
mod plot;
mod svg;
mod text;

pub use chart::Chart;
pub use html::{STYLE, html_page, html_page_with, html_with};
pub use text::lag_chart;

#[cfg(test)]
mod tests;
