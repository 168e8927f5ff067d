use serde_json::{Value, json};

use crate::cluster::census;
use crate::model::exhibit::Exhibit;
use crate::model::group::GroupKind;
use crate::runbook::spec::{Output, Role, StepSpec};
use crate::steps::{Arguments, Context, Halt, StepKind};

pub const KIND: StepKind = StepKind {
    spec: StepSpec {
        kind: "list_groups",
        about: "Lists the cluster's consumer groups, without Connect, share and streams groups. It fails if a \
                broker's groups may be missing, and says so if ACLs may hide some.",
        role: Role::Other,
        arguments: &[],
        one_of: &[],
        outputs: &[
            Output::texts("groups", "Their names, sorted."),
            Output::texts("gaps", "Why groups may be missing, a sentence each."),
        ],
    },
    run,
};

fn run(cx: &mut Context, _: Arguments) -> Result<Value, Halt> {
    let (reader, within) = (cx.reader()?, cx.within()?);
    let census = census::take(reader, &[], within, |_| reader.list_groups(within));
    let listed = census.listed?.into_iter();
    if let Some(gap) = census.gap {
        return Err(Halt::Failed(format!(
            "not every group can be listed. {gap} Name the groups, or see `cluster-health`"
        )));
    }
    let gaps = Vec::from_iter(census::hidden_by_acls(reader, within));
    if let Some(gap) = gaps.first() {
        let (title, headline) = ("Groups not seen".into(), Some(gap.clone()));
        cx.exhibit(Exhibit { title, headline, sentences: gaps.clone(), ..Exhibit::default() })?;
    }
    let consumers =
        listed.filter(|listing| !matches!(listing.kind, GroupKind::Connect | GroupKind::Share | GroupKind::Streams));
    let mut groups: Vec<String> = consumers.map(|listing| listing.group).collect();
    groups.sort();
    Ok(json!({ "groups": groups, "gaps": gaps }))
}
