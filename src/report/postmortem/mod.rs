//! A post-mortem draft across runs.
