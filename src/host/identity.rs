//! Who and where this process is, for the record. None of it is authentication.

pub fn user() -> String {
    let uid = rustix::process::getuid().as_raw();
    let mut named = ["SUDO_USER", "USER", "LOGNAME"].iter().filter_map(|name| std::env::var(name).ok());
    named.find(|user| !user.is_empty()).or_else(|| account_name(uid)).unwrap_or_else(|| format!("uid {uid}"))
}

/// Containers and service managers often set none of the variables.
fn account_name(uid: u32) -> Option<String> {
    let accounts = std::fs::read_to_string("/etc/passwd").ok()?;
    let own = accounts.lines().find(|line| line.split(':').nth(2) == Some(&uid.to_string()))?;
    own.split(':').next().map(str::to_owned)
}

pub fn host() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}
