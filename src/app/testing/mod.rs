//! Runs runbook tests.
