//! How often the diagnosis names the right cause on real Kafka.

fn main() {}
