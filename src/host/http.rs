//! HTTP requests with a deadline.
