//! What the journals do not show.

use super::course::Course;
use super::{Recorded, bullets};
use crate::model::finding::FindingKind;
use crate::model::words::code;
use crate::report::layout::Section;

pub fn section(runs: &[Recorded], courses: &[Course]) -> Section {
    let mut sentences: Vec<_> = courses.iter().flat_map(of_group).collect();
    for run in runs.iter().filter(|run| run.state.stop.is_none()) {
        sentences.push(format!(
            "How run {} ended: it was cut off, or was still going.",
            code(&run.state.start.run)
        ));
    }
    sentences.push("What people did outside lagbook, unless they added a note.".into());
    sentences.push("Whether the application did its work on the records that it committed.".into());
    bullets("What is unknown", sentences)
}

fn of_group(course: &Course) -> Vec<String> {
    let (group, mut sentences) = (code(course.group), Vec::new());
    if course.began().is_none() {
        sentences.push(format!(
            "When the trouble with {group} began: no diagnosis could date it."
        ));
    }
    let last = course.diagnoses.last();
    if course.recovered().is_none() && last.is_none_or(|(_, last)| !last.keeps_up()) {
        sentences.push(format!(
            "Whether {group} has recovered: none of these runs saw that."
        ));
    }
    for (id, run, reason) in &course.impact.unclear {
        let (run, id) = (code(run), code(id));
        sentences.push(format!("What run {run} did to {id} of {group}: {reason}."));
    }
    if let Some(cause) = course.cause() {
        if cause.cause() == FindingKind::CrashLoop {
            sentences.push(
                "How often the records of the failing batch were processed: each restart read \
                 them again."
                    .into(),
            );
        }
        sentences.extend(cause.gaps.iter().cloned());
    }
    sentences
}
