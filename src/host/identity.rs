//! Who and where this process is, for the record. None of it is authentication.

pub fn user() -> String {
    let named = ["SUDO_USER", "USER", "LOGNAME"].iter().filter_map(|name| std::env::var(name).ok());
    named
        .into_iter()
        .find(|user| !user.is_empty())
        .unwrap_or_else(|| format!("uid {}", rustix::process::getuid().as_raw()))
}

pub fn host() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}
