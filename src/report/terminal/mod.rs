//! Markdown for a terminal.
