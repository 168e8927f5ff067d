use serde_json::{Value, json};

use crate::model::group::GroupKind;
use crate::runbook::spec::{Output, Role, StepSpec};
use crate::steps::{Arguments, Context, Halt, StepKind};

pub const KIND: StepKind = StepKind {
    spec: StepSpec {
        kind: "list_groups",
        about: "Lists the cluster's consumer groups, without Connect, share and streams groups.",
        role: Role::Other,
        arguments: &[],
        one_of: &[],
        outputs: &[Output::new("groups", "Their names, sorted.")],
    },
    run,
};

fn run(cx: &mut Context, _: Arguments) -> Result<Value, Halt> {
    let listed = cx.reader()?.list_groups(cx.within()?)?.into_iter();
    let consumers =
        listed.filter(|listing| !matches!(listing.kind, GroupKind::Connect | GroupKind::Share | GroupKind::Streams));
    let mut groups: Vec<String> = consumers.map(|listing| listing.group).collect();
    groups.sort();
    Ok(json!({ "groups": groups }))
}
