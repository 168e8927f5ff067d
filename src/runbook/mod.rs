//! Runbooks: their YAML syntax, expressions and static checks.

pub mod spec;
