//! Evidence in, findings out.
