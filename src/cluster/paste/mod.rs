//! Other tools' output, pasted as text.
