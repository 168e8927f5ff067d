//! Brings the schema `lagbook` up to this program's version.

use tokio_postgres::Client;
use tokio_postgres::error::SqlState;

use super::error::Failure;

/// A released one is never edited.
const MIGRATIONS: [&str; 1] = [include_str!("migrations/1.sql")];

/// Every query has an index, which a plan made while the tables were small would pass over.
const SESSION: &str = "
    SET search_path = lagbook;
    SET default_transaction_isolation = 'read committed';
    SET statement_timeout = '10s';
    SET enable_seqscan = off;
    SET jit = off;
    SELECT set_config('synchronous_commit', 'on', false)
        WHERE current_setting('synchronous_commit') = 'off'";

/// The lock's number spells `lagbook`.
const BEFORE_EACH: &str = "
    SET LOCAL statement_timeout = 0;
    SELECT pg_advisory_xact_lock(30506394145746795);
    DO $$ BEGIN
        IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'lagbook') THEN
            CREATE SCHEMA lagbook;
        END IF;
    END $$;
    CREATE TABLE IF NOT EXISTS lagbook.migrations (
        version integer PRIMARY KEY,
        applied timestamptz NOT NULL DEFAULT now()
    )";

/// Sets a new connection up, and gives the version that it finds.
pub async fn open(client: &Client) -> Result<i32, Failure> {
    client.batch_execute(SESSION).await?;
    let sql = "SELECT coalesce(max(version), 0) FROM lagbook.migrations";
    let version = match client.query_one(sql, &[]).await {
        Err(error) if error.code() == Some(&SqlState::UNDEFINED_TABLE) => 0,
        row => row?.try_get(0)?,
    };
    refuse_newer(version).map(|()| version)
}

/// Each migration is one message, and so one transaction. Of replicas that start at once, the
/// later ones wait for the lock, and then find its number taken.
pub async fn migrate(client: &Client, found: i32) -> Result<(), Failure> {
    for (version, sql) in (1..).zip(MIGRATIONS).filter(|(number, _)| *number > found) {
        let sql =
            format!("{BEFORE_EACH}; INSERT INTO lagbook.migrations VALUES ({version});\n{sql}");
        match client.batch_execute(&sql).await.map_err(Failure::from) {
            Ok(()) | Err(Failure::Duplicate) => {}
            Err(failure) => return Err(failure),
        }
    }
    Ok(())
}

pub fn refuse_newer(found: i32) -> Result<(), Failure> {
    let known = MIGRATIONS.len() as i32;
    if found <= known {
        return Ok(());
    }
    Err(Failure::Refused(format!(
        "its schema has version {found}, and this lagbook reads version {known}; use a newer one"
    )))
}
