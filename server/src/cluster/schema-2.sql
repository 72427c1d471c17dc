-- What makes version 2 from version 1.

-- The operator's key, which nodes without a secret share.
ALTER TABLE farwater.world ADD COLUMN key text;

-- How much history the nodes keep. With NULL they keep all, as version 1 did.
ALTER TABLE farwater.world ADD COLUMN retention_hours bigint;

-- How many upgrades have changed files that are no part of `digest`. It ends an edition, unless it is zero.
ALTER TABLE farwater.world ADD COLUMN revision bigint NOT NULL DEFAULT 0;

-- The refusals that no client has confirmed. A reason is UTF-8, and may hold the zero that `text` cannot.
CREATE TABLE farwater.refusals (player text, number bigint, reason bytea NOT NULL, PRIMARY KEY (player, number));

-- How many ticks the others may be ahead of an area. It is zero while that keeps in step, NULL from when its
-- node's heartbeat stops to its next commit, and more while it catches up.
ALTER TABLE farwater.areas ADD COLUMN slack bigint DEFAULT 0;

-- It is unlogged, so that a heartbeat waits for no disk and no standby.
CREATE UNLOGGED TABLE farwater.heartbeats (life bigint PRIMARY KEY, count bigint NOT NULL) WITH (fillfactor = 20);

-- What an area begins from, in place of `world.start`: only its own entities.
CREATE TABLE farwater.starts (area text PRIMARY KEY, share bytea NOT NULL);

-- The archive. A row holds for the saves from `tick` and before `until`, and has no bytes if the blob is gone.
-- The rows of the empty area are what all areas begin with.
CREATE TABLE farwater.blobs (
    area text,
    key bytea,
    tick bigint,
    until bigint,
    bytes bytea,
    PRIMARY KEY (area, key, tick)
);
CREATE INDEX ON farwater.blobs (area, until) WHERE until IS NOT NULL;

-- The directory of names. A row holds at the ends of the ticks from `since` and before `until`, so that no area sees
-- what another has done on a later tick. Two entities share a name only if two areas have given it unaware of each other.
CREATE TABLE farwater.names (
    name bytea,
    entity bytea,
    is_put_away boolean NOT NULL,
    since bigint,
    until bigint,
    PRIMARY KEY (name, entity, since)
);
CREATE INDEX ON farwater.names (entity);
CREATE INDEX ON farwater.names (until) WHERE until IS NOT NULL;

-- The length and the hash of each asset, and of each file that an area has read.
CREATE TABLE farwater.digests (
    edition text,
    path bytea,
    length bigint NOT NULL,
    hash bytea NOT NULL,
    PRIMARY KEY (edition, path)
);

CREATE INDEX ON farwater.transit (target, hop);

-- A message goes when the tick that has taken it commits. One for an `entity` has an empty `target`.
CREATE TABLE farwater.messages (
    target text,
    tick bigint,
    source text,
    number integer,
    entity bytea,
    kind smallint NOT NULL,
    bytes bytea NOT NULL,
    PRIMARY KEY (target, tick, source, number)
);

-- The notes that have yet to be read: copies as the kind 0, and edits as the kind 2.
INSERT INTO farwater.messages
SELECT name, notes.tick, source, (target = '')::int, NULL, 2 * (target = '')::int, bytes
FROM farwater.notes JOIN farwater.areas ON notes.tick >= areas.tick AND (target = name OR target = '' AND source <> name);
DROP TABLE farwater.notes;

UPDATE farwater.world SET version = 2;
