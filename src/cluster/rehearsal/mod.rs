//! A simulated cluster for demos, training and runbook tests.
