//! What every kind of store must do, and what only the state folder does.

mod contract;
mod folder;
