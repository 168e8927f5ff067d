//! What a pasted command line says of the output below it.

use std::sync::LazyLock;

use regex::Regex;

use crate::model::pattern::pattern;

static TOOL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?:kafka-(?:consumer|share|streams)-groups|ConsumerOffsetChecker|offset-checker).* (?:--|[\\^`]$)",
        r"|\b(?:rpk|kcl|kafkactl|kaf)\b.* describe "
    ))
});
static OPTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"^--(?:group|bootstrap-server|describe|command-config)\b"));
static GROUP: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?:--group[ =]+|group describe +|describe (?:consumer-group|cg) +)(?:"([^"$]+)"|'([^']+)'|([^-\s"'$][^\s"'`;|]*))"#,
    )
});
/// An address, or a tool's name for one. A user and password before it are left out.
static CLUSTER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?:^| )(?:--(?:bootstrap-server|zookeeper|zkconnect|brokers|context|cluster|profile)[ =]+|-[bB] +",
        r#"|-X *(?:brokers|seed_brokers)=)["']?(?:\w+://)?(?:\S*@)?([\w.:,$/{}\[\]-]+)"#
    ))
});
static LOOPBACK: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:localhost|127\.0\.0\.1|\[::1\]|:)"));
/// A namespace, or the host in a prompt or after `ssh`.
static MACHINE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?: -n +| --namespace[ =]+|^[\[(]?[\w.-]+@|\bssh +(?:[\w.-]+@)?)(\w[\w.-]*)"));

pub(super) struct Command {
    /// Where exactly one is plainly named.
    pub group: Option<String>,
    /// Addresses, with commas between them.
    pub cluster: Option<String>,
    /// The line holds only more options of the command above it.
    pub continues: bool,
}

pub(super) fn parse(line: &str) -> Option<Command> {
    let tool = TOOL.find(line);
    if tool.is_none() && !OPTION.is_match(line) {
        return None;
    }
    let groups: Vec<_> = GROUP.captures_iter(line).filter_map(|name| name.iter().flatten().nth(1)).collect();
    let mut names: Vec<String> = CLUSTER.captures_iter(line).map(|found| found[1].to_owned()).collect();
    let address = names.pop();
    // Every machine has a `localhost` of its own.
    if address.as_ref().is_some_and(|address| LOOPBACK.is_match(address)) {
        let before = &line[..tool.map_or(0, |tool| tool.start())];
        names.extend(MACHINE.captures_iter(before).map(|found| found[1].to_owned()));
    }
    let place: String = names.iter().map(|name| format!("{name}/")).collect();
    let placed = |all: String| all.split(',').map(|one| format!("{place}{one}")).collect::<Vec<_>>().join(",");
    Some(Command {
        group: if let [only] = groups[..] { Some(only.as_str().into()) } else { None },
        cluster: address.map(placed),
        continues: tool.is_none(),
    })
}
