//! Plans a restart, if the cluster can take it now.

use std::time::Duration;

use crate::changes::Draft;
use crate::changes::reassign::plan::refuse_other_moves;
use crate::context::{Context, Halt};
use crate::evidence::health::stop::{self, Verdict};
use crate::evidence::health::survey::Survey;
use crate::evidence::topics::partitions_of;
use crate::journal::Change;
use crate::model::action::{AdminAction, CommandAction};
use crate::model::admin::BrokerRestart;
use crate::model::cluster::Broker;
use crate::model::partition::TopicPartition;
use crate::model::words::code;

const ID: &str = "BROKER_ID";
const HOST: &str = "BROKER_HOST";
const MAX_EPOCHS: usize = 20;
/// A controller that has just been elected has yet to hear from its voters.
const LOOKS_AT_QUORUM: usize = 5;
const PAUSE: Duration = Duration::from_secs(1);

pub fn plan(
    cx: &mut Context,
    id: i32,
    command: &[String],
    within: Duration,
) -> Result<Draft, Halt> {
    if command.is_empty() {
        return Err(Halt::BadInput(
            "`command` is empty; give the program first".into(),
        ));
    }
    let Ready {
        survey,
        broker,
        summary,
    } = ready(cx, id)?;
    let mentions = |word: &str| command.iter().any(|it| it.contains(word));
    if mentions(HOST) && !is_host_name(&broker.host) {
        return Err(Halt::Refused(format!(
            "broker {id} gives {} as its host, which is not safe in a command; use `{ID}`",
            code(&broker.host)
        )));
    }
    let fill = |word: &String| {
        word.replace(ID, &id.to_string())
            .replace(HOST, &broker.host)
    };
    let restart = BrokerRestart {
        broker: id,
        command: CommandAction {
            run: command.iter().map(fill).collect(),
            check: None,
            inverse: None,
            effect: None,
            folder: cx.state().start.working_dir.clone(),
            within,
        },
        listed: survey.live(),
        epochs: epochs(cx, &survey, id)?,
        host: broker.host,
    };
    let is_blind = !mentions(ID) && !mentions(HOST);
    let warning = is_blind.then(|| {
        format!(
            "The command has neither `{ID}` nor `{HOST}`. Check that it restarts broker {id} alone."
        )
    });
    Ok(Draft {
        remarks: vec![format!(
            "Checked: {summary}. lagbook checks again just before the restart."
        )],
        warnings: Vec::from_iter(warning),
        ..Draft::admin(
            cx,
            &format!("broker {id}"),
            [AdminAction::RestartBroker(restart)],
        )?
    })
}

/// The cluster chooses this text, and the command may pass it to a shell.
fn is_host_name(host: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || ".-_:".contains(c);
    !host.is_empty() && !host.starts_with('-') && host.chars().all(is_plain)
}

/// Of partitions that only a stop takes from the broker: Kafka would move the others by itself.
fn epochs(cx: &mut Context, survey: &Survey, id: i32) -> Result<Vec<(TopicPartition, i32)>, Halt> {
    let led: Vec<TopicPartition> = (partitions_of(&survey.topics).into_iter().rev())
        .filter(|(_, now)| now.leader == Some(id) && now.replicas.first() == Some(&id))
        .map(|(partition, _)| partition)
        .take(MAX_EPOCHS)
        .collect();
    let epochs = cx
        .reader()?
        .admin_reader()
        .leader_epochs(&led, cx.within()?);
    let known = (led.into_iter().zip(epochs)).filter_map(|(id, epoch)| Some((id, epoch.ok()?)));
    Ok(known.collect())
}

pub(super) struct Ready {
    survey: Survey,
    pub broker: Broker,
    summary: String,
}

/// A roll that has begun fails in place of being refused, which keeps it open for `resume`.
pub(super) fn ready(cx: &mut Context, id: i32) -> Result<Ready, Halt> {
    look(cx, id).map_err(|halt| match halt {
        Halt::Refused(why) if cx.state().change() != Change::None => Halt::Failed(why),
        halt => halt,
    })
}

fn look(cx: &mut Context, id: i32) -> Result<Ready, Halt> {
    let mut looks = 1;
    loop {
        let mut survey = Survey::of_replicas(cx)?;
        if let Some((down, sign)) = survey.down.first_key_value() {
            return Err(Halt::Refused(format!(
                "broker {down} is down ({sign}), and no broker is restarted until it is back"
            )));
        }
        let mut listed = survey.cluster.brokers.iter();
        let broker = listed.find(|broker| broker.id == id).cloned();
        let broker =
            broker.ok_or_else(|| Halt::Refused(format!("the cluster lists no broker {id}")))?;
        survey.read_quorum(cx)?;
        let assessment = stop::assess(&survey, &[id]);
        let summary = assessment.summary();
        match assessment.verdict() {
            Verdict::Safe => {
                let running = cx.reader()?.admin_reader().reassignments(cx.within()?)?;
                refuse_other_moves(running.keys())?;
                return Ok(Ready {
                    survey,
                    broker,
                    summary,
                });
            }
            Verdict::Unsafe if assessment.at_risk.is_empty() && looks < LOOKS_AT_QUORUM => {
                looks += 1;
                cx.sleep(PAUSE)?;
            }
            _ => return Err(Halt::Refused(summary)),
        }
    }
}
