use serde::Deserialize;
use serde_json::{Value, json};

use crate::delivery::{BACKUP, Delivery, Outbox};
use crate::model::words::code;
use crate::report;
use crate::runbook::spec::{Argument, Output, Role, StepSpec, Type};
use crate::steps::{Arguments, Context, Halt, StepKind};

pub const KIND: StepKind = StepKind {
    spec: StepSpec {
        kind: "post",
        about: "Posts the report so far to the run's tickets and webhooks. Between `backup_offsets` and `execute`, \
                it puts the backup on the ticket before the write. A note that cannot be delivered stays in the outbox.",
        role: Role::Other,
        arguments: &[Argument::with_default(
            "required",
            Type::Boolean,
            "false",
            "Fail unless every route has the note, and at least one has every backup whole.",
        )],
        one_of: &[],
        outputs: &[
            Output::flag("delivered", "Whether the run has routes, and all of them have the note."),
            Output::texts("links", "Links to the notes, where the services give them."),
        ],
    },
    run,
};

#[derive(Deserialize)]
struct Args {
    required: bool,
}

fn run(cx: &mut Context, arguments: Arguments) -> Result<Value, Halt> {
    let Args { required } = arguments.parse()?;
    let outbox = Outbox::at(&cx.world.folder.outbox());
    let report = report::render_so_far(cx.state());
    let mut tries = Vec::new();
    if required || !cx.world.hold_reports {
        outbox.enqueue_for_step(cx.step, &super::message(cx.state(), &report)).map_err(Halt::Failed)?;
        cx.progress("Posting the report so far");
        tries = outbox.deliver(&cx.world.interrupt);
        cx.world.interrupt.check()?;
    }
    let arrived = outbox.delivered_for_step(cx.step).map_err(Halt::Failed)?;
    let failure = tries.iter().find_map(|tried| Some((&tried.destination, tried.outcome.as_ref().err()?)));
    if required {
        if let Some((destination, cause)) = failure {
            return Err(Halt::Failed(format!("the report must be on {} first: {cause}", code(destination))));
        }
        check_backups(cx, &report.markdown, &arrived).map_err(|cause| Halt::Failed(cause.into()))?;
    }
    let links: Vec<&String> = arrived.iter().filter_map(|delivery| delivery.outcome.as_ref().ok()?.as_ref()).collect();
    Ok(json!({ "delivered": failure.is_none() && !arrived.is_empty(), "links": links }))
}

fn check_backups(cx: &Context, markdown: &str, arrived: &[Delivery]) -> Result<(), &'static str> {
    if arrived.is_empty() {
        Err("the report must be on a ticket first, and the run has none; give `--ticket` or `--webhook`")
    } else if cx.state().backups.iter().any(|stored| !markdown.contains(stored.backup.to_text().trim_end())) {
        Err("the backup must be on the ticket, but the report lacks it: it is too long, or the template leaves it out")
    } else if arrived.iter().all(|delivery| delivery.left_out.iter().any(|heading| heading == BACKUP)) {
        Err(
            "the backup must be on the ticket, but fits in no note; add a `--webhook`, or a ticket that takes longer notes",
        )
    } else {
        Ok(())
    }
}
