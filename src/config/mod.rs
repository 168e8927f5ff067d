//! Connection settings, profiles and the sources of secrets.
