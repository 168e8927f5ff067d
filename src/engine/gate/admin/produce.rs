//! Produces given records, once, and finds them again.

use super::super::{Effect, Gate};
use super::{drift, same_topics};
use crate::cluster::WriteFault;
use crate::journal::Outcome;
use crate::model::admin::Production;
use crate::model::partition::TopicPartition;
use crate::model::record::Record;
use crate::model::words::{code, counted};
use crate::steps::change::refuse_leaderless;
use crate::steps::topics::{find_produced, plan_header, records_of};
use crate::steps::{Context, Halt};

impl Effect for Production {
    fn check(&self, cx: &mut Context, items: &[usize]) -> Result<(), Halt> {
        let partition = |&item: &usize| TopicPartition::new(&self.topic, self.records[item].partition);
        refuse_leaderless(&same_topics(cx, &self.topic_ids)?, &items.iter().map(partition).collect::<Vec<_>>())?;
        planned_records(self).map(drop)
    }

    fn batches(&self, mut items: Vec<usize>) -> Vec<Vec<usize>> {
        let partition = |item: &usize| self.records[*item].partition;
        items.sort_by_key(partition);
        items.chunk_by(|a, b| partition(a) == partition(b)).map(<[usize]>::to_vec).collect()
    }

    fn apply(&self, cx: &mut Context, gate: &Gate, plan: &str, items: &[usize]) -> Vec<Outcome> {
        cx.progress(&format!("Producing {} to {}", counted(items.len(), "record"), code(&self.topic)));
        let (Ok(writer), Ok(records)) = (gate.writer(), planned_records(self)) else {
            return vec![Outcome::Unchanged("the records could not be read for sending".into()); items.len()];
        };
        let marked = |&item: &usize| Record { headers: vec![plan_header(plan)], ..records[item].clone() };
        let partition = items.first().map(|&item| self.records[item].partition);
        let marked: Vec<Record> = items.iter().map(marked).collect();
        let answers = writer.produce(&self.topic, partition, &marked, cx.world.request_timeout);
        let found = find_produced(cx, self, plan, partition).unwrap_or_default();
        let outcomes = items.iter().zip(answers).map(|(&item, answer)| match answer {
            _ if found.get(item).is_some_and(Option::is_some) => Outcome::Applied,
            Err(WriteFault::Rejected(fault)) => Outcome::Unchanged(fault.detail),
            Err(WriteFault::Unanswered(fault)) => Outcome::Unknown(format!("it got no answer: {fault}")),
            Ok(_) => Outcome::Unknown("the record was accepted, but could not be read back".into()),
        });
        outcomes.collect()
    }

    fn settle(&self, cx: &mut Context, plan: &str, items: &[usize]) -> Result<Vec<Outcome>, Halt> {
        let found = find_produced(cx, self, plan, None)?;
        let absent = || Outcome::Unchanged("the record is not in the topic, and is never sent twice".into());
        Ok(items.iter().map(|&item| found[item].map_or_else(absent, |_| Outcome::Applied)).collect())
    }
}

fn planned_records(action: &Production) -> Result<Vec<Record>, Halt> {
    let records = records_of(&action.source).map_err(Halt::Refused)?;
    let is_same = records.iter().map(Record::sha256).eq(action.records.iter().map(|planned| planned.sha256.clone()));
    if is_same { Ok(records) } else { Err(drift("the file of records has changed".into())) }
}
