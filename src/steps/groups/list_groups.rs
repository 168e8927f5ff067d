use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::context::{Context, Halt};
use crate::evidence::group_scan;
use crate::model::group::GroupKind;
use crate::model::section::StepSection;
use crate::steps::Step;

/// Lists the cluster's consumer groups, without Connect, share, streams and other groups.
/// It fails if a
/// broker's groups may be missing, and says so if ACLs may hide some.
#[derive(Deserialize, JsonSchema)]
pub struct ListGroups {}

#[derive(Serialize, JsonSchema)]
pub struct Output {
    /// Their names, sorted.
    groups: Vec<String>,
    /// Why groups may be missing, a sentence each.
    gaps: Vec<String>,
}

impl Step for ListGroups {
    const KIND: &str = "list_groups";
    type Output = Output;

    fn run(self, cx: &mut Context) -> Result<Output, Halt> {
        let (reader, within) = (cx.reader()?, cx.within()?);
        let group_scan = group_scan::take(reader, &[], within, |_| reader.list_groups(within));
        let listed = group_scan.listed?.into_iter();
        if let Some(gap) = group_scan.gap {
            return Err(Halt::Failed(format!(
                "not every group can be listed. {gap} Name the groups, or see `cluster-health`"
            )));
        }
        let gaps = Vec::from_iter(group_scan::hidden_groups(reader, within));
        if let Some(gap) = gaps.first() {
            let (title, headline) = ("Groups not seen".into(), Some(gap.clone()));
            cx.add_section(StepSection {
                title,
                headline,
                sentences: gaps.clone(),
                ..StepSection::default()
            })?;
        }
        let consumers = listed.filter(|listing| {
            !matches!(
                listing.kind,
                GroupKind::Connect | GroupKind::Other | GroupKind::Share | GroupKind::Streams
            )
        });
        let mut groups: Vec<String> = consumers.map(|listing| listing.group).collect();
        groups.sort();
        Ok(Output { groups, gaps })
    }
}
