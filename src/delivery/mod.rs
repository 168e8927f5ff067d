//! Gets reports to ticket systems.
