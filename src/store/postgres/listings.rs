//! The lists of `serve`. A row is indexed under each filter that it passes, so a page reads about as
//! many rows as it shows.

use std::collections::BTreeSet;

use sha2::{Digest, Sha256};
use tokio_postgres::Row as Answer;

use super::Postgres;
use super::error::Failure;
use super::pool::Parameters;
use crate::store::StoreError;
use crate::store::backend::{List, Listings, Row, RowQuery};

/// No tag's hash, as far as chance goes.
const ANY_TAG: i64 = 0;
/// Sorts after all text.
const END: &[u8] = b"\xff";

fn number(list: List) -> i16 {
    match list {
        List::Runs => 1,
        List::Incidents => 2,
    }
}

fn hash<const N: usize>(text: &str) -> [u8; N] {
    let digest = Sha256::digest(text);
    std::array::from_fn(|index| digest[index])
}

fn scope_hash(scope: &str) -> Vec<u8> {
    hash::<16>(scope).to_vec()
}

fn tag_hashes(tags: &[String]) -> Vec<i64> {
    let hashes = tags.iter().map(|tag| i64::from_be_bytes(hash(tag)));
    BTreeSet::from_iter(hashes).into_iter().collect()
}

/// An empty `scope` stands for any.
fn filter(list: List, tag: i64, scope: &[u8]) -> Vec<u8> {
    [&number(list).to_be_bytes()[..], &tag.to_be_bytes(), scope].concat()
}

/// Stores the row through `query`.
pub(super) fn put(
    list: List,
    row: &Row,
    query: impl FnOnce(&'static str, Parameters) -> Result<Vec<Answer>, Failure>,
) -> Result<(), StoreError> {
    let sql = "WITH scope AS (
            INSERT INTO listing_scopes VALUES ($1, $6, $7) ON CONFLICT DO NOTHING
        )
        INSERT INTO listings VALUES ($1, $2, $3, $4, $5)
        ON CONFLICT (list, id) DO UPDATE
        SET filters = excluded.filters, tags = excluded.tags, content = excluded.content";
    let (tags, scope) = (tag_hashes(&row.tags), scope_hash(&row.scope));
    let filters: Vec<Vec<u8>> = (tags.iter().chain([&ANY_TAG]))
        .flat_map(|&tag| [filter(list, tag, &[]), filter(list, tag, &scope)])
        .collect();
    let (id, content) = (row.id.as_bytes(), serde_json::to_vec(row)?);
    let whole_scope = row.scope.as_bytes();
    query(
        sql,
        &[
            &number(list),
            &id,
            &filters,
            &tags,
            &content,
            &scope,
            &whole_scope,
        ],
    )?;
    Ok(())
}

impl Postgres {
    /// One that is damaged counts as missing.
    fn rows(&self, sql: &'static str, values: Parameters) -> Result<Vec<Row>, StoreError> {
        let contents: Vec<Vec<u8>> = self.column(sql, values)?;
        let rows = contents.iter().map(|bytes| serde_json::from_slice(bytes));
        Ok(rows.filter_map(Result::ok).collect())
    }

    /// The tag that the fewest rows have, as far as a short count tells.
    fn rarest(&self, list: List, tags: &[i64]) -> Result<i64, StoreError> {
        if tags.len() < 2 {
            return Ok(tags.first().copied().unwrap_or(ANY_TAG));
        }
        let sql = "SELECT tag FROM unnest($1::bigint[], $2::bytea[]) given (tag, name)
            ORDER BY (
                SELECT count(*) FROM (
                    SELECT FROM listing_filters WHERE name = given.name ORDER BY id DESC LIMIT 2000
                ) counted
            ) LIMIT 1";
        let filters = Vec::from_iter(tags.iter().map(|&tag| filter(list, tag, &[])));
        Ok(self.find(sql, &[&tags, &filters])?.unwrap_or(ANY_TAG))
    }
}

impl Listings for Postgres {
    fn put(&self, list: List, row: &Row) -> Result<(), StoreError> {
        put(list, row, |sql, values| self.query(sql, values))
    }

    fn remove(&self, list: List, id: &str) -> Result<(), StoreError> {
        let sql = "DELETE FROM listings WHERE list = $1 AND id = $2";
        self.execute(sql, &[&number(list), &id.as_bytes()])
    }

    fn get(&self, list: List, ids: &[String]) -> Result<Vec<Row>, StoreError> {
        let sql = "SELECT content FROM unnest($2::bytea[]) given (id), LATERAL (
            SELECT content FROM listings WHERE list = $1 AND id = given.id LIMIT 1
        ) found";
        let ids = Vec::from_iter(ids.iter().map(String::as_bytes));
        self.rows(sql, &[&number(list), &ids])
    }

    fn scopes(&self, list: List) -> Result<Vec<String>, StoreError> {
        let sql = "SELECT scope FROM listing_scopes WHERE list = $1";
        let scopes: Vec<Vec<u8>> = self.column(sql, &[&number(list)])?;
        let scopes = scopes.into_iter().map(String::from_utf8);
        Ok(scopes.filter_map(Result::ok).collect())
    }

    /// Of many scopes, only those with the newest rows can have one on the page.
    fn page(&self, list: List, query: &RowQuery) -> Result<Vec<Row>, StoreError> {
        let sql = "WITH best AS (
                SELECT given.name FROM unnest($2::bytea[]) given (name), LATERAL (
                    SELECT id FROM listing_filters
                    WHERE name = given.name AND id < $3 AND tags @> $4 ORDER BY id DESC LIMIT 1
                ) newest ORDER BY newest.id DESC LIMIT $5
            ), page AS (
                SELECT found.id FROM best, LATERAL (
                    SELECT id FROM listing_filters
                    WHERE name = best.name AND id < $3 AND tags @> $4 ORDER BY id DESC LIMIT $5
                ) found ORDER BY found.id DESC LIMIT $5
            )
            SELECT content FROM page, LATERAL (
                SELECT content FROM listings WHERE list = $1 AND id = page.id LIMIT 1
            ) found ORDER BY page.id DESC";
        let tags = tag_hashes(&query.tags);
        let tag = self.rarest(list, &tags)?;
        let scopes: BTreeSet<Vec<u8>> = match &query.scopes {
            Some(scopes) => scopes.iter().map(|scope| scope_hash(scope)).collect(),
            None => BTreeSet::from([Vec::new()]),
        };
        let filters = Vec::from_iter(scopes.iter().map(|scope| filter(list, tag, scope)));
        let before = query.before.as_ref().map_or(END, String::as_bytes);
        let limit = i64::try_from(query.limit).unwrap_or(i64::MAX);
        self.rows(sql, &[&number(list), &filters, &before, &tags, &limit])
    }
}
