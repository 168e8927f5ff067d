//! Whether the consumers went on from the offsets that a plan gave them.

use crate::model::evidence::Sample;
use crate::model::plan::Move;
use crate::model::words::{code, counted};

#[derive(Debug, Default)]
pub struct Aftermath {
    /// Some consumer has committed on a partition that was moved.
    pub has_moved: bool,
    /// A sentence for each partition on which the new offset was ignored.
    pub overwritten: Vec<String>,
    /// A sentence for each replay that was over too soon to be seen.
    pub doubts: Vec<String>,
}

/// `samples` were all taken after the moves were read back.
pub fn aftermath(moves: &[Move], samples: &[Sample]) -> Aftermath {
    let mut found = Aftermath::default();
    let never_had_members = samples.iter().all(Sample::has_no_members);
    for moved in moves {
        let Some(to) = moved.new_offset() else { continue };
        let mut commits = samples.iter().filter_map(|sample| sample.partition(&moved.id)?.committed.offset());
        let lowest = commits.clone().min().unwrap_or(to);
        let Some(first) = commits.find(|&offset| offset != to) else { continue };
        found.has_moved = true;
        let id = code(&moved.id);
        if lowest < to {
            found.overwritten.push(format!("{id} was set to {to}, and a consumer has since committed {lowest}."));
        } else if let Some(from) = moved.old_offset().filter(|&from| to < from && from <= first) {
            let jump = format!("{id} was set back from {from} to {to}, and its next commit was {first}");
            // Members start from the group's commits unless they seek, so for them a quick replay is the likelier story.
            if never_had_members {
                found.overwritten.push(format!("{jump}, by a consumer outside the group."));
            } else {
                let records = counted(from - to, "record");
                found.doubts.push(format!("{jump}: if {records} cannot be replayed that fast, the reset was ignored."));
            }
        }
    }
    found
}
