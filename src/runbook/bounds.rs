//! The limits on a runbook's size and work. `docs/limits.md` states them.

/// Of one runbook or report template.
pub const FILE_BYTES: u64 = 256 * 1024;
pub const INCLUDE_DEPTH: usize = 8;
/// Of `do` within `do` or `else`, counting those around an include.
pub const BLOCK_DEPTH: usize = 12;
/// Counting an included runbook's steps each time that it is included.
pub const STEPS: usize = 1000;
pub const LOOP_ITEMS: usize = 10_000;
pub const RETRY_ATTEMPTS: u32 = 100;
/// The `timeout` of an `until`, divided by its `every`.
pub const UNTIL_PAUSES: u32 = 10_000;
pub const SLEEP_HOURS: u64 = 24;
/// Instructions that one value may take to work out.
pub const TEMPLATE_FUEL: u64 = 2_000_000;
pub const VALUE_BYTES: usize = 8 * 1024 * 1024;
/// Steps that one run may perform, skip or retry, counting each item of a loop.
pub const RUN_STEPS: usize = 100_000;
/// Instructions and bytes for all the values of one run.
pub const RUN_FUEL: u64 = 100_000_000;
pub const RUN_BYTES: usize = 256 * 1024 * 1024;
