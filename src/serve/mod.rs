//! Runs runbooks on alerts.
