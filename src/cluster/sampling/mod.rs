//! Turns a reader's answers into evidence.
