-- One schema serves SQLite and PostgreSQL. Columns hold what is searched by or updated alone;
-- data holds the record as JSON. Times are milliseconds since 1970.

-- +goose Up
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);

CREATE TABLE wants (
    name     TEXT PRIMARY KEY,
    wanted   BIGINT NOT NULL,
    due      BIGINT NOT NULL,
    queued   BIGINT NOT NULL,
    failures BIGINT NOT NULL,
    data     TEXT NOT NULL
);
CREATE TABLE leases (name TEXT PRIMARY KEY, holder TEXT NOT NULL, expires BIGINT NOT NULL);
CREATE TABLE budgets (account TEXT PRIMARY KEY, paused BIGINT NOT NULL, data TEXT NOT NULL);

CREATE TABLE repos (repo TEXT PRIMARY KEY, seq BIGINT NOT NULL, data TEXT NOT NULL);
CREATE TABLE hints (
    repo TEXT NOT NULL, subject TEXT NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL, at BIGINT NOT NULL,
    PRIMARY KEY (repo, subject, name, value)
);
CREATE TABLE pulls (
    repo TEXT NOT NULL, number BIGINT NOT NULL, open BOOLEAN NOT NULL, at BIGINT NOT NULL, data TEXT NOT NULL,
    PRIMARY KEY (repo, number)
);
CREATE TABLE plans (repo TEXT NOT NULL, subject TEXT NOT NULL, at BIGINT NOT NULL, data TEXT NOT NULL, PRIMARY KEY (repo, subject));
CREATE TABLE consents (repo TEXT NOT NULL, subject TEXT NOT NULL, at BIGINT NOT NULL, data TEXT NOT NULL, PRIMARY KEY (repo, subject));

CREATE TABLE landings (
    repo TEXT NOT NULL, seq BIGINT NOT NULL, pull BIGINT NOT NULL, tip TEXT NOT NULL, news BIGINT NOT NULL,
    at BIGINT NOT NULL, data TEXT NOT NULL,
    PRIMARY KEY (repo, seq)
);
CREATE INDEX landings_by_pull ON landings (repo, pull);
CREATE INDEX landings_by_tip ON landings (repo, tip);

CREATE TABLE work (
    repo TEXT NOT NULL, seq BIGINT NOT NULL, cluster TEXT NOT NULL, path TEXT NOT NULL, done BOOLEAN NOT NULL, data TEXT NOT NULL,
    PRIMARY KEY (repo, seq, cluster, path)
);
CREATE INDEX work_unfinished ON work (repo, done);

CREATE TABLE targets (repo TEXT NOT NULL, cluster TEXT NOT NULL, path TEXT NOT NULL, data TEXT NOT NULL, PRIMARY KEY (repo, cluster, path));

CREATE TABLE drifts (
    repo TEXT NOT NULL, cluster TEXT NOT NULL, path TEXT NOT NULL, rollouts BIGINT NOT NULL,
    drifted BOOLEAN NOT NULL, failed BOOLEAN NOT NULL, told BOOLEAN NOT NULL, data TEXT NOT NULL, changes TEXT NOT NULL,
    PRIMARY KEY (repo, cluster, path)
);

CREATE TABLE ledger (
    repo TEXT NOT NULL, cluster TEXT NOT NULL, path TEXT NOT NULL, object TEXT NOT NULL, name TEXT NOT NULL, data TEXT NOT NULL,
    PRIMARY KEY (repo, cluster, path, object)
);
CREATE INDEX ledger_by_name ON ledger (cluster, name);

CREATE TABLE sessions (id TEXT PRIMARY KEY, expires BIGINT NOT NULL, data TEXT NOT NULL);
CREATE TABLE notices (id TEXT PRIMARY KEY, data TEXT NOT NULL);

CREATE TABLE audit (id TEXT PRIMARY KEY, repo TEXT NOT NULL, cluster TEXT NOT NULL, pull BIGINT NOT NULL, seq BIGINT NOT NULL, data TEXT NOT NULL);
CREATE INDEX audit_by_seq ON audit (repo, seq);
