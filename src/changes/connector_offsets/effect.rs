//! Stops the connector, changes its offsets and resumes it. Each of the three is read back.

use std::time::Duration;

use super::{ALTER, PUT_BACK, STOP, backup, writes};
use crate::changes::checks::drift;
use crate::changes::connect_effect::{LATE_LANDING, PATIENCE, reason, send, unread};
use crate::changes::effect::Effect;
use crate::changes::offsets::checks::check_running;
use crate::cluster::{WriteFault, Writer};
use crate::context::{Context, Halt};
use crate::evidence::connectors::{await_status, offsets, status, workers};
use crate::journal::Outcome;
use crate::model::connector::Connector;
use crate::model::connector_change::{
    ConnectRequest, ConnectorOffset, ConnectorReset, Mode, by_partition,
};
use crate::model::section::StepSection;
use crate::model::words::code;

/// A task's last commit can land just after the status has dropped the task.
const STILL_FOR: Duration = Duration::from_secs(1);
const MAX_READINGS: usize = 10;
const MAX_MESSAGE: usize = 500;
const STILL_STOPPED: &str = "The connector may still be stopped, and `lagbook undo` puts it back";

impl Effect for ConnectorReset {
    fn check(&self, cx: &mut Context, items: &[usize]) -> Result<(), Halt> {
        let Some(&next) = items.first() else {
            return Ok(());
        };
        let is_first = self.items().first() == Some(&next);
        expect_mode(self, cx, next)?;
        // After the stop, a refusal here would leave the connector stopped. The write then checks
        // the offsets itself, and takes the stop back.
        if is_first && items.contains(&ALTER) {
            let found = offsets(cx, &self.connector)?;
            expect_offsets(self, cx, &found)?;
        }
        Ok(())
    }

    fn batches(&self, items: Vec<usize>) -> Vec<Vec<usize>> {
        items.into_iter().map(|item| vec![item]).collect()
    }

    fn apply(
        &self,
        cx: &mut Context,
        writer: Option<&dyn Writer>,
        _: &str,
        items: &[usize],
    ) -> Vec<Outcome> {
        let outcomes = items.iter().map(|&item| match item {
            STOP => set_mode(self, cx, writer, Mode::Stopped),
            ALTER => match alter(self, cx, writer) {
                Outcome::Unchanged(cause) if self.was != Mode::Stopped => {
                    Outcome::Unchanged(match set_mode(self, cx, writer, self.was) {
                        Outcome::Applied => format!("{cause}. {PUT_BACK}"),
                        _ => format!("{cause}. {STILL_STOPPED}"),
                    })
                }
                outcome => outcome,
            },
            _ => set_mode(self, cx, writer, self.ends),
        });
        outcomes.collect()
    }

    fn settle(&self, cx: &mut Context, _: &str, items: &[usize]) -> Result<Vec<Outcome>, Halt> {
        workers(cx)?;
        let unchanged = || Outcome::Unchanged("the connector is as it was before".into());
        let outcomes = items.iter().map(|&item| {
            if item != ALTER {
                let mode = if item == STOP {
                    Mode::Stopped
                } else {
                    self.ends
                };
                let found = await_status(cx, &self.connector, LATE_LANDING, |it| is_in(it, mode))?;
                return Ok(if is_in(&found, mode) {
                    Outcome::Applied
                } else {
                    unchanged()
                });
            }
            let Some(before) = backup::load(&cx.world.run, cx.state(), self)? else {
                return Ok(unchanged());
            };
            cx.sleep(LATE_LANDING)?;
            Ok(read_back(self, cx, &before)?.unwrap_or_else(unchanged))
        });
        outcomes.collect()
    }

    fn is_repeatable(&self) -> bool {
        true
    }
}

/// It has stopped only once its tasks are gone.
fn is_in(found: &Connector, mode: Mode) -> bool {
    found.mode() == Some(mode) && (mode != Mode::Stopped || found.tasks.is_empty())
}

fn expect_mode(reset: &ConnectorReset, cx: &mut Context, next: usize) -> Result<(), Halt> {
    workers(cx)?;
    let found = status(cx, &reset.connector)?.mode();
    let allowed = match next {
        STOP => [reset.was; 2],
        ALTER => [Mode::Stopped; 2],
        _ => [Mode::Stopped, reset.ends],
    };
    if found.is_some_and(|mode| allowed.contains(&mode)) {
        return Ok(());
    }
    Err(drift(format!(
        "the connector {} has gone from {} to {}",
        code(&reset.connector),
        allowed[0].word(),
        found.map_or("unassigned", Mode::word)
    )))
}

fn expect_offsets(
    reset: &ConnectorReset,
    cx: &mut Context,
    found: &[ConnectorOffset],
) -> Result<(), Halt> {
    if let Some(sink) = reset.sink() {
        let group = workers(cx)?.sink_group(&reset.connector, cx.within()?)?;
        if group.as_ref() != Some(&sink.group) {
            let name = code(&reset.connector);
            return Err(drift(format!("{name} was given another group or cluster")));
        }
        check_running(cx, sink)?;
    }
    writes::outside(reset, found).map_or(Ok(()), |moved| Err(drift(moved)))
}

fn set_mode(
    reset: &ConnectorReset,
    cx: &Context,
    writer: Option<&dyn Writer>,
    mode: Mode,
) -> Outcome {
    let (name, state) = (code(&reset.connector), mode.word());
    cx.progress(&format!("Waiting until {name} is {state}"));
    let (patience, doubt) = match send(cx, writer, &reset.connector, &ConnectRequest::SetMode(mode))
    {
        Err(WriteFault::Rejected(fault)) => return Outcome::Unchanged(fault.detail),
        Err(WriteFault::Unanswered(fault)) => (LATE_LANDING, fault.detail),
        Ok(_) => (
            PATIENCE,
            format!(
                "Connect took the request, but {name} is not {state}. An operator such as \
                 Strimzi's takes back a change of state, so make that in the connector's resource"
            ),
        ),
    };
    match await_status(cx, &reset.connector, patience, |it| is_in(it, mode)) {
        Ok(found) if is_in(&found, mode) => Outcome::Applied,
        Ok(_) => Outcome::Unknown(doubt),
        Err(halt) => unread(halt),
    }
}

fn alter(reset: &ConnectorReset, cx: &mut Context, writer: Option<&dyn Writer>) -> Outcome {
    let before = match back_up(reset, cx) {
        Ok(before) => before,
        Err(halt) => return Outcome::Unchanged(reason(halt)),
    };
    let writes = writes::from(reset, &before);
    // It has got to every target by itself.
    if writes.is_empty() {
        return Outcome::Applied;
    }
    let answer = send(
        cx,
        writer,
        &reset.connector,
        &ConnectRequest::AlterOffsets(writes),
    );
    let mut found = read_back(reset, cx, &before);
    let is_rejected = matches!(answer, Err(WriteFault::Rejected(_)));
    if !is_rejected && found != Ok(Some(Outcome::Applied)) && cx.sleep(LATE_LANDING).is_ok() {
        found = read_back(reset, cx, &before);
    }
    match (found, answer) {
        (Ok(Some(outcome)), Ok(Some(message))) => {
            // It says whether the connector has changed the offsets that it keeps elsewhere.
            let said = cx.add_section(StepSection {
                title: "Kafka Connect's answer".into(),
                sentences: vec![code(String::from_iter(message.chars().take(MAX_MESSAGE)))],
                ..StepSection::default()
            });
            said.map_or_else(unread, |()| outcome)
        }
        (Ok(Some(outcome)), _) => outcome,
        (Ok(None), Err(WriteFault::Rejected(fault))) => Outcome::Unchanged(fault.detail),
        (Ok(None), Err(WriteFault::Unanswered(fault))) => {
            Outcome::Unknown(format!("{fault}. {STILL_STOPPED}"))
        }
        (Ok(None), Ok(_)) => Outcome::Unknown(format!(
            "Connect took the change, but gives the old offsets. {STILL_STOPPED}"
        )),
        (Err(halt), _) => unread(halt),
    }
}

/// The last check, and the offsets to write from. A second try keeps the first backup.
fn back_up(reset: &ConnectorReset, cx: &mut Context) -> Result<Vec<ConnectorOffset>, Halt> {
    let found = still_offsets(cx, &reset.connector)?;
    expect_offsets(reset, cx, &found)?;
    match backup::load(&cx.world.run, cx.state(), reset)? {
        None => backup::save(cx, reset, &found)?,
        Some(saved) if by_partition(&saved) == by_partition(&found) => {}
        Some(_) => return Err(drift("the offsets have moved away from the backup".into())),
    }
    Ok(found)
}

fn still_offsets(cx: &Context, name: &str) -> Result<Vec<ConnectorOffset>, Halt> {
    let mut last = offsets(cx, name)?;
    for _ in 0..MAX_READINGS {
        cx.sleep(STILL_FOR)?;
        let earlier = std::mem::replace(&mut last, offsets(cx, name)?);
        if by_partition(&earlier) == by_partition(&last) {
            return Ok(last);
        }
    }
    Err(Halt::Refused(format!(
        "the offsets of {} keep moving though it is stopped; find what else writes them",
        code(name)
    )))
}

/// `None` while the offsets are those of `before`.
fn read_back(
    reset: &ConnectorReset,
    cx: &Context,
    before: &[ConnectorOffset],
) -> Result<Option<Outcome>, Halt> {
    let wanted = writes::from(reset, before);
    let found = writes::as_found(&wanted, &offsets(cx, &reset.connector)?);
    Ok(if found == wanted {
        Some(Outcome::Applied)
    } else if found == writes::as_found(&wanted, before) {
        None
    } else {
        Some(Outcome::Diverged(format!(
            "the offsets of {} are neither the old ones nor those planned. {STILL_STOPPED}",
            code(&reset.connector)
        )))
    })
}
