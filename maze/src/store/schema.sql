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
    "commit" TEXT NOT NULL,
    value REAL,
    record TEXT NOT NULL        -- JSON: commit, command, seed, host, time, duration, metrics and log
);
CREATE INDEX measurements_by_experiment ON measurements (experiment);
CREATE INDEX measurements_by_commit ON measurements ("commit");

-- maze's own bookkeeping, as JSON: how far it has read, and a digest of each run.
CREATE TABLE state (key TEXT PRIMARY KEY, value TEXT NOT NULL);

-- Times are milliseconds since the Unix epoch.
CREATE TABLE insights (
    id TEXT PRIMARY KEY,
    text TEXT NOT NULL,
    status TEXT NOT NULL,
    source TEXT NOT NULL,
    retires TEXT UNIQUE,        -- the technique, for a finding of diminishing returns
    created_at INTEGER NOT NULL
);

-- The last row is the current strategy.
CREATE TABLE strategy (id INTEGER PRIMARY KEY, text TEXT NOT NULL, created_at INTEGER NOT NULL);

CREATE TABLE ideas (
    id INTEGER PRIMARY KEY,
    text TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    taken_by INTEGER            -- the experiment whose brief held it
);

-- What models were paid for, so that nothing is paid for twice. `idea` and `text` are hashes.
CREATE TABLE ratings (rubric TEXT, idea TEXT, rating TEXT NOT NULL, PRIMARY KEY (rubric, idea));
CREATE TABLE embeddings (model TEXT, text INTEGER, vector BLOB NOT NULL, PRIMARY KEY (model, text));
CREATE TABLE judge_attempts (
    at INTEGER NOT NULL,
    task TEXT NOT NULL,
    judge TEXT NOT NULL,
    asked INTEGER NOT NULL,
    answered INTEGER NOT NULL,
    tokens INTEGER NOT NULL,
    usd REAL,
    fault TEXT
);

-- Each baseline and each keep that set a new best, with its gain over the one before.
CREATE VIEW improvements AS
WITH kept AS (
    SELECT *, iif(direction = 'lower', 1, -1) AS sign FROM experiments WHERE status = 'keep' AND value IS NOT NULL
), compared AS (
    SELECT *, coalesce(
        json_extract(detail, '$.gain.value'),
        min(sign * value) OVER (PARTITION BY run, segment ORDER BY seq ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
            - sign * value
    ) AS gain FROM kept
)
SELECT seq, run, segment, id, value, gain, category, description
FROM compared WHERE gain IS NULL OR gain > 0 OR detail IS NOT NULL;

CREATE VIEW category_stats AS
SELECT e.run, e.segment, e.category, count(*) AS tried, sum(e.status = 'keep') AS kept,
    sum(e.status = 'crash') AS crashed, total(i.gain) AS gain
FROM experiments e LEFT JOIN improvements i USING (seq)
WHERE e.category <> 'baseline' AND coalesce(e.reason, '') NOT IN ('worker_failed', 'interrupted')
GROUP BY e.run, e.segment, e.category;

CREATE VIEW stagnation AS
SELECT last.run, last.segment, last.id AS best, (
    SELECT count(*) FROM experiments e
    WHERE e.seq > last.seq AND e.run = last.run AND e.segment = last.segment
        AND coalesce(e.reason, '') NOT IN ('worker_failed', 'interrupted')
) AS since_improvement
FROM (SELECT run, segment, id, max(seq) AS seq FROM improvements GROUP BY run, segment) last;
