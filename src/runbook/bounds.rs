//! The limits on a runbook's size and work. `docs/files.md` states them.

/// Of one runbook or report template.
pub const FILE_BYTES: u64 = 256 * 1024;
pub const INCLUDE_DEPTH: usize = 8;
/// Counting an included runbook's steps each time that it is included.
pub const STEPS: usize = 1000;
pub const LOOP_ITEMS: usize = 10_000;
pub const RETRY_ATTEMPTS: u32 = 100;
/// Names, numbers and operators in one `{{ }}` or `{% %}`.
pub const EXPRESSION_TOKENS: usize = 300;
pub const EXPRESSION_DEPTH: usize = 16;
/// `elif` branches in one template.
pub const TEMPLATE_BRANCHES: usize = 100;
/// Instructions that one value may take to work out.
pub const TEMPLATE_FUEL: u64 = 2_000_000;
pub const VALUE_BYTES: usize = 8 * 1024 * 1024;
