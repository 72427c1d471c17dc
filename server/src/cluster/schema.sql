-- Version 1 of the schema. `schema-2.sql` follows it.

-- One row. `start` is the save from which every area begins.
CREATE TABLE farwater.world (
    version bigint NOT NULL,
    build text NOT NULL,
    scenario text NOT NULL,
    digest text NOT NULL,
    stamps text NOT NULL,
    home text NOT NULL,
    start bytea NOT NULL
);

-- `life` tells one run of a node from the next.
CREATE TABLE farwater.nodes (
    name text PRIMARY KEY,
    life bigint NOT NULL UNIQUE,
    url text NOT NULL,
    lease timestamptz NOT NULL,
    is_draining boolean NOT NULL
);

-- An area is free unless `owner` is the life of a node whose lease holds.
CREATE TABLE farwater.areas (
    name text PRIMARY KEY,
    owner bigint,
    epoch bigint NOT NULL,
    tick bigint NOT NULL,
    committed timestamptz NOT NULL
) WITH (fillfactor = 20);

CREATE TABLE farwater.log (
    area text,
    tick bigint,
    epoch bigint NOT NULL,
    node text NOT NULL,
    entry bytea NOT NULL,
    PRIMARY KEY (area, tick)
);

-- One that is not kept goes when the next comes.
CREATE TABLE farwater.saves (
    area text,
    tick bigint,
    edition text NOT NULL,
    is_kept boolean NOT NULL,
    opening bytea NOT NULL,
    PRIMARY KEY (area, tick)
);

CREATE TABLE farwater.failures (area text PRIMARY KEY, tick bigint NOT NULL, entry bytea NOT NULL);

CREATE TABLE farwater.files (edition text, path bytea, frame bytea NOT NULL, PRIMARY KEY (edition, path));

-- `hop` is the tick at whose end it left.
CREATE TABLE farwater.transit (
    entity text,
    hop bigint,
    target text NOT NULL,
    parcel bytea NOT NULL,
    PRIMARY KEY (hop, entity)
);

-- Copies for one area, or with an empty `target`, terrain edits for all.
CREATE TABLE farwater.notes (
    tick bigint,
    source text,
    target text,
    bytes bytea NOT NULL,
    PRIMARY KEY (tick, source, target)
);

-- From the tick `since` on, the player is in `area` or is put away there. It is empty while their join is forwarded.
CREATE TABLE farwater.players (name text PRIMARY KEY, area text NOT NULL, since bigint NOT NULL);
