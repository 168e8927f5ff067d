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
static OPTION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^--(?:group|bootstrap-server|describe|command-config)\b"));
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
static LOOPBACK: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:localhost|127\.0\.0\.1|\[::1\]|:)"));
/// With no domain, as a service in a namespace has it.
static SHORT_NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[\w-]+(?:[:,]|$)"));
static NAMESPACE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?: -n +| --namespace[ =]+)(\w[\w.-]*)"));
/// The host in a prompt or after `ssh`.
static MACHINE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:^[\[(]?[\w.-]+@|\bssh +(?:[\w.-]+@)?)(\w[\w.-]*)"));
/// A container or a pod, without the number that tells one broker of a cluster from the next.
static CONTAINER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"\bexec(?: +(?:(?:-[ncuew]|--namespace) +\S+|-\S+))* +(\w[\w./-]*?)(?:-?[0-9]+)? ")
});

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
    let groups: Vec<_> = GROUP
        .captures_iter(line)
        .filter_map(|name| name.iter().flatten().nth(1))
        .collect();
    let mut names: Vec<String> = CLUSTER
        .captures_iter(line)
        .map(|found| found[1].to_owned())
        .collect();
    let address = names.pop();
    // Every machine and container has a `localhost` of its own, and every namespace its own short
    // names.
    let scopes: &[&Regex] = match &address {
        Some(address) if LOOPBACK.is_match(address) => &[&MACHINE, &NAMESPACE, &CONTAINER],
        Some(address) if SHORT_NAME.is_match(address) => &[&NAMESPACE],
        _ => &[],
    };
    let before = &line[..tool.map_or(0, |tool| tool.start())];
    names.extend(
        scopes
            .iter()
            .flat_map(|scope| scope.captures_iter(before))
            .map(|found| found[1].to_owned()),
    );
    let place: String = names.iter().map(|name| format!("{name}/")).collect();
    let placed = |all: String| {
        all.split(',')
            .map(|one| format!("{place}{one}"))
            .collect::<Vec<_>>()
            .join(",")
    };
    Some(Command {
        group: if let [only] = groups[..] {
            Some(only.as_str().into())
        } else {
            None
        },
        cluster: address.map(placed),
        continues: tool.is_none(),
    })
}
