//! Kafka's tools take a long flag after one dash too, and people's scripts rely on that.

use std::ffi::OsString;

/// The verbs that stand in for `kafka-consumer-groups.sh`.
const VERBS: [&str; 2] = ["reset", "triage"];

/// Gives each such flag its second dash. The value of a flag is left as it is.
pub fn with_two_dashes(mut arguments: Vec<OsString>) -> Vec<OsString> {
    let has_single_dash =
        |word: &OsString| matches!(word.as_encoded_bytes(), [b'-', b'a'..=b'z', _, ..]);
    let verb = arguments
        .get(1)
        .and_then(|verb| VERBS.into_iter().find(|known| verb == known));
    let Some(verb) = verb.filter(|_| arguments.iter().any(has_single_dash)) else {
        return arguments;
    };
    let command = super::command();
    let flags: Vec<&clap::Arg> = command
        .find_subcommand(verb)
        .into_iter()
        .flat_map(|it| it.get_arguments())
        .collect();
    let mut is_value = false;
    for word in arguments.iter_mut().skip(2) {
        let text = word.to_string_lossy().into_owned();
        let name = text.trim_start_matches('-').split('=').next();
        let flag = flags
            .iter()
            .find(|flag| text.starts_with('-') && flag.get_long() == name);
        let Some(flag) = flag.filter(|_| !std::mem::take(&mut is_value)) else {
            is_value = false;
            continue;
        };
        is_value = flag.get_action().takes_values() && !text.contains('=');
        if has_single_dash(word) {
            *word = OsString::from_iter(["-".as_ref(), word.as_os_str()]);
        }
    }
    arguments
}
