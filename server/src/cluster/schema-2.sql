-- What makes version 2 from version 1.

-- The operator's key, which nodes without a secret share.
ALTER TABLE farwater.world ADD COLUMN key text;

-- How much history the nodes keep. With NULL they keep all, as version 1 did.
ALTER TABLE farwater.world ADD COLUMN retention_hours bigint;

-- The refusals that no client has confirmed. A reason is UTF-8, and may hold the zero that `text` cannot.
CREATE TABLE farwater.refusals (player text, number bigint, reason bytea NOT NULL, PRIMARY KEY (player, number));

UPDATE farwater.world SET version = 2;
