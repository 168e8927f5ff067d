pub const BOOTSTRAP: &str = "bootstrap.servers";
pub fn is_public(key: &str, _value: &str) -> bool {
    [BOOTSTRAP, "security.protocol", "sasl.mechanism", "sasl.username"].contains(&key)
}
pub fn is_path(key: &str) -> bool {
    key.ends_with(".location")
}
