//! Archives of runs, for a post-mortem.
