//! The lists of `serve`: a file for each row. One that is damaged counts as missing.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use super::{Folder, cannot, json_stems, private, unless_gone};
use crate::store::StoreError;
use crate::store::backend::{List, Listings, Row, RowQuery};

impl Folder {
    fn list(&self, list: List) -> PathBuf {
        self.root.join("lists-1").join(match list {
            List::Runs => "runs",
            List::Incidents => "incidents",
        })
    }

    fn row_file(&self, list: List, id: &str) -> PathBuf {
        self.list(list).join(format!("{id}.json"))
    }

    fn row(&self, list: List, id: &str) -> Option<Row> {
        serde_json::from_slice(&fs::read(self.row_file(list, id)).ok()?).ok()
    }

    fn row_ids(&self, list: List) -> Result<Vec<String>, StoreError> {
        let path = self.list(list);
        if !path.is_dir() {
            return Ok(Vec::new());
        }
        json_stems(&path).map_err(cannot("read", &path))
    }
}

impl Listings for Folder {
    fn put(&self, list: List, row: &Row) -> Result<(), StoreError> {
        // What lies around a run that was copied somewhere is not ours to write to.
        if !self.is_state_folder() {
            return Ok(());
        }
        let (path, bytes) = (self.row_file(list, &row.id), serde_json::to_vec(row)?);
        private::create_dirs_durably(&self.list(list))
            .and_then(|()| private::replace(&path, &bytes, false))
            .map_err(cannot("write", &path))
    }

    fn remove(&self, list: List, id: &str) -> Result<(), StoreError> {
        let path = self.row_file(list, id);
        unless_gone(fs::remove_file(&path)).map_err(cannot("delete", &path))
    }

    fn get(&self, list: List, ids: &[String]) -> Result<Vec<Row>, StoreError> {
        Ok(ids.iter().filter_map(|id| self.row(list, id)).collect())
    }

    fn scopes(&self, list: List) -> Result<Vec<String>, StoreError> {
        let rows = self.get(list, &self.row_ids(list)?)?;
        let scopes: BTreeSet<_> = rows.into_iter().map(|row| row.scope).collect();
        Ok(scopes.into_iter().collect())
    }

    fn page(&self, list: List, query: &RowQuery) -> Result<Vec<Row>, StoreError> {
        let mut ids = self.row_ids(list)?;
        ids.retain(|id| query.before.as_ref().is_none_or(|before| id < before));
        ids.sort_unstable();
        let scopes = query.scopes.as_ref().map(BTreeSet::from_iter);
        let is_wanted = |row: &Row| {
            scopes.as_ref().is_none_or(|it| it.contains(&row.scope))
                && query.tags.iter().all(|tag| row.tags.contains(tag))
        };
        let rows = ids.iter().rev().filter_map(|id| self.row(list, id));
        Ok(rows.filter(is_wanted).take(query.limit).collect())
    }
}
