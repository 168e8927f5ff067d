//! The index of the runs: a line for each summary, of which a run's last one counts.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write;

use super::{Folder, cannot, private};
use crate::store::backend::Summaries;
use crate::store::{StoreError, Summary};

const FILE: &str = "index-1.jsonl";

impl Summaries for Folder {
    fn all(&self) -> HashMap<String, Summary> {
        let bytes = fs::read(self.root.join(FILE)).unwrap_or_default();
        bytes
            .split(|&byte| byte == b'\n')
            .filter_map(|line| serde_json::from_slice(line).ok())
            .collect()
    }

    fn put(&self, run: &str, summary: Summary) -> Result<(), StoreError> {
        // What lies around a run that was copied somewhere is not ours to write to.
        if !self.is_state_folder() {
            return Ok(());
        }
        let path = self.root.join(FILE);
        let file = File::options()
            .append(true)
            .open(&path)
            .or_else(|_| private::create_file(&path));
        file.and_then(|mut file| file.write_all(&line(run, summary)))
            .map_err(cannot("write", &path))
    }

    fn remove(&self, runs: &[String]) -> Result<(), StoreError> {
        let (path, mut summaries) = (self.root.join(FILE), self.all());
        runs.iter().for_each(|run| _ = summaries.remove(run));
        let lines: Vec<u8> = summaries
            .iter()
            .flat_map(|(run, summary)| line(run, *summary))
            .collect();
        private::replace(&path, &lines, false).map_err(cannot("write", &path))
    }
}

fn line(run: &str, summary: Summary) -> Vec<u8> {
    format!("{}\n", serde_json::json!([run, summary])).into_bytes()
}
