-- One row per experiment, in the order of the log.
CREATE TABLE experiments (
    seq INTEGER PRIMARY KEY,
    id INTEGER NOT NULL UNIQUE,
    run TEXT NOT NULL,
    segment INTEGER NOT NULL,
    parent INTEGER,
    "commit" TEXT NOT NULL,
    metric TEXT NOT NULL,
    direction TEXT NOT NULL,
    value REAL,
    status TEXT NOT NULL,
    reason TEXT,
    status_word TEXT,           -- the log's own word, when maze does not know it
    category TEXT NOT NULL,
    techniques TEXT NOT NULL,   -- separated by spaces
    description TEXT NOT NULL,
    metrics TEXT NOT NULL,      -- JSON object of secondary metrics
    detail TEXT,                -- JSON; only for experiments that maze ran
    in_log INTEGER NOT NULL,    -- 0 when the log does not hold the row
    fingerprint INTEGER NOT NULL,
    opens_segment INTEGER NOT NULL,
    category_stated INTEGER NOT NULL
);
CREATE INDEX experiments_outside_log ON experiments (seq) WHERE NOT in_log;

CREATE TABLE measurements (
    experiment INTEGER NOT NULL,
    purpose TEXT NOT NULL,
    value REAL,
    record TEXT NOT NULL        -- JSON: commit, command, seed, host, time, duration, metrics and log
);
CREATE INDEX measurements_by_experiment ON measurements (experiment);

-- maze's own bookkeeping, as JSON: how far it has read, and a digest of each run.
CREATE TABLE state (key TEXT PRIMARY KEY, value TEXT NOT NULL);
