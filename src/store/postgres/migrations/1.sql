-- Every lock is a lease, which ends by the database's clock.
CREATE TABLE leases (
    name text COLLATE "C" PRIMARY KEY,
    -- As a key, it makes a takeover wait for the writes that have passed the fence.
    token bigint NOT NULL UNIQUE,
    expires timestamptz NOT NULL
);

-- Fails the statement unless the lease is held, and keeps it from changing hands until the commit.
CREATE FUNCTION fence(holder bigint) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM leases WHERE token = holder AND expires > clock_timestamp() FOR KEY SHARE;
    IF NOT FOUND THEN
        RAISE 'the lease is lost' USING ERRCODE = 'LB001';
    END IF;
    RETURN true;
END
$$;

-- Lets the statement commit without waiting for the disk. The next durable one covers it.
CREATE FUNCTION unsynced() RETURNS boolean LANGUAGE sql AS $$
    SELECT set_config('synchronous_commit', 'off', true) IS NOT NULL
$$;

CREATE TABLE runs (
    id text COLLATE "C" PRIMARY KEY,
    -- The order within one second, which an id does not tell.
    number bigint GENERATED ALWAYS AS IDENTITY,
    length bigint NOT NULL DEFAULT 0,
    modified timestamptz NOT NULL DEFAULT now(),
    may_have_written boolean NOT NULL DEFAULT false,
    -- A replica has appended to it, and has not been seen to finish.
    is_served boolean NOT NULL DEFAULT false,
    summary bytea
);
CREATE INDEX runs_that_wrote ON runs (left(id, 15), number) WHERE may_have_written;
CREATE INDEX runs_served ON runs (id) WHERE is_served;

-- A journal is its parts in order. `start` is a part's offset in bytes.
CREATE TABLE journal_parts (
    run text COLLATE "C" REFERENCES runs ON DELETE CASCADE,
    start bigint,
    bytes bytea NOT NULL,
    PRIMARY KEY (run, start)
);

CREATE TABLE blobs (
    run text COLLATE "C" REFERENCES runs ON DELETE CASCADE,
    name text COLLATE "C",
    bytes bytea NOT NULL,
    PRIMARY KEY (run, name)
);

CREATE TABLE claims (
    run text COLLATE "C" PRIMARY KEY,
    -- NULL for one that was imported unreadable.
    keys text[]
);

CREATE TABLE outboxes (
    id text COLLATE "C" PRIMARY KEY,
    routes bytea,
    openings bytea
);

CREATE TABLE notes (
    outbox text COLLATE "C" REFERENCES outboxes ON DELETE CASCADE,
    number bigint,
    bytes bytea NOT NULL,
    PRIMARY KEY (outbox, number)
);

CREATE TABLE incidents (
    id text COLLATE "C" PRIMARY KEY,
    is_open boolean NOT NULL,
    bytes bytea NOT NULL
);
CREATE INDEX incidents_open ON incidents (id) WHERE is_open;

CREATE TABLE incident_keys (
    key text COLLATE "C" PRIMARY KEY,
    incident text COLLATE "C" NOT NULL
);

-- The columns after `bytes` derive from it. Their defaults make a replica look at the entry.
CREATE TABLE queue (
    key text COLLATE "C" PRIMARY KEY,
    bytes bytea NOT NULL,
    jobs bigint NOT NULL DEFAULT 1,
    notes bigint NOT NULL DEFAULT 0,
    since timestamptz,
    groups text[] NOT NULL DEFAULT '{}'
);
CREATE INDEX queue_jobs ON queue (since NULLS FIRST) WHERE jobs > 0;
CREATE INDEX queue_notes ON queue (since NULLS FIRST) WHERE notes > 0;
CREATE INDEX queue_groups ON queue USING gin (groups) WITH (fastupdate = off);

CREATE TABLE queue_set_aside (
    key text COLLATE "C" PRIMARY KEY,
    bytes bytea NOT NULL
);

CREATE TABLE listings (
    list smallint,
    id bytea,
    -- Each names a filter that the row passes: a tag or none, with its scope or any.
    filters bytea[] NOT NULL,
    tags bigint[] NOT NULL,
    content bytea NOT NULL,
    PRIMARY KEY (list, id)
);

CREATE TABLE listing_scopes (
    list smallint,
    hash bytea,
    scope bytea NOT NULL,
    PRIMARY KEY (list, hash)
);

-- A page is a short range of this one index, whatever the planner's statistics say.
CREATE TABLE listing_filters (
    name bytea,
    id bytea,
    tags bigint[] NOT NULL,
    PRIMARY KEY (name, id)
);

CREATE FUNCTION index_listing() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'UPDATE' AND OLD.filters = NEW.filters THEN
        RETURN NULL;
    END IF;
    IF TG_OP <> 'INSERT' THEN
        DELETE FROM listing_filters WHERE name = ANY (OLD.filters) AND id = OLD.id;
    END IF;
    IF TG_OP <> 'DELETE' THEN
        INSERT INTO listing_filters SELECT unnest(NEW.filters), NEW.id, NEW.tags;
    END IF;
    RETURN NULL;
END
$$;
CREATE TRIGGER index_listing AFTER INSERT OR UPDATE OR DELETE ON listings
    FOR EACH ROW EXECUTE FUNCTION index_listing();

CREATE TABLE expiring (
    key text COLLATE "C" PRIMARY KEY,
    bytes bytea NOT NULL,
    expires timestamptz NOT NULL
);
CREATE INDEX expiring_by_time ON expiring (expires);

-- What `lagbook import` has brought in, so that a second import brings nothing back.
CREATE TABLE imported (
    name text COLLATE "C" PRIMARY KEY,
    sha256 text NOT NULL
);
