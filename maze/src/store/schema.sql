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
    status TEXT NOT NULL CHECK (status IN ('proposed', 'active', 'deprecated', 'rejected')),
    source TEXT NOT NULL,       -- user, worker or detector
    reason TEXT,                -- why it is deprecated or rejected
    superseded_by TEXT,
    testing INTEGER NOT NULL,   -- 1 while half of the briefs go without it
    retires TEXT,               -- the technique, for a finding of diminishing returns
    since INTEGER NOT NULL,     -- the first experiment that could have known it
    created_at INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX insights_that_retire ON insights (retires) WHERE retires IS NOT NULL;

CREATE TABLE insight_changes (
    id INTEGER PRIMARY KEY,
    insight TEXT NOT NULL,
    field TEXT NOT NULL,
    old_value TEXT,
    new_value TEXT,
    reason TEXT,
    changed_by TEXT NOT NULL,
    changed_at INTEGER NOT NULL
);
CREATE INDEX changes_by_insight ON insight_changes (insight);

-- It has a row only inside maze's own transactions, to tell the triggers who is acting and why.
CREATE TABLE change_context (who TEXT NOT NULL, reason TEXT, restoring INTEGER NOT NULL);

CREATE VIEW change_entry (insight, field, old_value, new_value) AS SELECT NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER change_is_logged INSTEAD OF INSERT ON change_entry
WHEN NEW.old_value IS NOT NEW.new_value AND NOT EXISTS (SELECT 1 FROM change_context WHERE restoring) BEGIN
    INSERT INTO insight_changes (insight, field, old_value, new_value, reason, changed_by, changed_at) VALUES (
        NEW.insight, NEW.field, NEW.old_value, NEW.new_value, (SELECT reason FROM change_context),
        coalesce((SELECT who FROM change_context), 'sql'), CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER)
    );
END;
CREATE TRIGGER insight_is_added AFTER INSERT ON insights BEGIN
    INSERT INTO change_entry VALUES (NEW.id, 'text', NULL, NEW.text), (NEW.id, 'status', NULL, NEW.status);
END;
CREATE TRIGGER insight_is_changed AFTER UPDATE ON insights BEGIN
    INSERT INTO change_entry VALUES
        (NEW.id, 'text', OLD.text, NEW.text),
        (NEW.id, 'status', OLD.status, NEW.status),
        (NEW.id, 'source', OLD.source, NEW.source),
        (NEW.id, 'reason', OLD.reason, NEW.reason),
        (NEW.id, 'superseded_by', OLD.superseded_by, NEW.superseded_by),
        (NEW.id, 'testing', OLD.testing, NEW.testing),
        (NEW.id, 'retires', OLD.retires, NEW.retires);
END;

-- REPLACE deletes a row without running a delete trigger, so inserts and updates are guarded too.
CREATE TRIGGER insight_is_not_deleted BEFORE DELETE ON insights BEGIN
    SELECT RAISE(ABORT, 'insights are never deleted: use maze insights deprecate');
END;
CREATE TRIGGER insight_is_not_replaced BEFORE INSERT ON insights WHEN NEW.id IN (SELECT id FROM insights) BEGIN
    SELECT RAISE(ABORT, 'insights are never replaced: use maze insights edit');
END;
CREATE TRIGGER insight_keeps_its_identity BEFORE UPDATE OF id, since, created_at ON insights BEGIN
    SELECT RAISE(ABORT, 'an insight keeps its id and its age');
END;
CREATE TRIGGER change_is_not_deleted BEFORE DELETE ON insight_changes BEGIN
    SELECT RAISE(ABORT, 'the changelog is append-only');
END;
CREATE TRIGGER change_is_not_updated BEFORE UPDATE ON insight_changes BEGIN
    SELECT RAISE(ABORT, 'the changelog is append-only');
END;
CREATE TRIGGER change_is_not_replaced BEFORE INSERT ON insight_changes
WHEN NEW.id IN (SELECT id FROM insight_changes) BEGIN
    SELECT RAISE(ABORT, 'the changelog is append-only');
END;

-- A worker's INSIGHT: line, and the insight that it proposes, supports or contradicts.
CREATE TABLE observations (
    id INTEGER PRIMARY KEY,
    experiment INTEGER NOT NULL,
    text TEXT NOT NULL,
    insight TEXT NOT NULL,
    stance TEXT NOT NULL,
    likeness REAL NOT NULL,
    UNIQUE (experiment, text)
);

-- A judge's word on whether an experiment followed an insight, as that was worded at the time.
CREATE TABLE rulings (
    insight TEXT,
    experiment INTEGER,
    wording TEXT NOT NULL,
    relation TEXT NOT NULL,
    confidence REAL NOT NULL,
    judge TEXT NOT NULL,
    PRIMARY KEY (insight, experiment)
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
