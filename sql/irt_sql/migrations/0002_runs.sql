-- Runs and what they derived from the record. Rows are only ever added.

CREATE TABLE runs (
    run_id         text PRIMARY KEY,
    programme      text NOT NULL,
    version        text NOT NULL,
    outcome        text NOT NULL CHECK (outcome IN ('passed', 'held')),
    log_likelihood double precision,
    summary        json NOT NULL,
    stored_at      timestamptz NOT NULL DEFAULT current_timestamp
);

CREATE TABLE run_files (
    run_id text NOT NULL REFERENCES runs (run_id),
    role   text NOT NULL,
    name   text NOT NULL,
    sha256 text NOT NULL REFERENCES files (sha256),
    PRIMARY KEY (run_id, role, name)
);

-- A programme's current run is the one with its highest number.
CREATE TABLE publications (
    programme    text NOT NULL,
    number       bigint NOT NULL CHECK (number > 0),
    run_id       text NOT NULL REFERENCES runs (run_id),
    published_at timestamptz NOT NULL DEFAULT current_timestamp,
    PRIMARY KEY (programme, number)
);

CREATE TABLE items (
    run_id      text NOT NULL REFERENCES runs (run_id),
    item        text NOT NULL,
    item_number bigint NOT NULL,
    model       text NOT NULL,
    n           bigint NOT NULL,
    status      text NOT NULL,
    -- Where scores were merged, the category of each score 0, 1, 2, ...
    collapse    text,
    PRIMARY KEY (run_id, item)
);

-- d is the scaling constant of the parameter's metric.
CREATE TABLE item_parameters (
    run_id    text NOT NULL,
    item      text NOT NULL,
    parameter text NOT NULL,
    d         double precision NOT NULL,
    estimate  double precision NOT NULL,
    se        double precision,
    PRIMARY KEY (run_id, item, parameter),
    FOREIGN KEY (run_id, item) REFERENCES items (run_id, item)
);

CREATE TABLE populations (
    run_id   text NOT NULL REFERENCES runs (run_id),
    name     text NOT NULL,
    mean     double precision NOT NULL,
    variance double precision NOT NULL CHECK (variance > 0),
    PRIMARY KEY (run_id, name)
);

CREATE TABLE flags (
    run_id    text NOT NULL REFERENCES runs (run_id),
    code      text NOT NULL,
    severity  text NOT NULL,
    item      text,
    value     double precision,
    threshold double precision,
    message   text NOT NULL
);

CREATE TABLE scores (
    run_id       text NOT NULL,
    row_number   bigint NOT NULL,
    file         text NOT NULL,
    line         bigint,
    id           text,
    theta        double precision,
    se           double precision,
    n_items      bigint NOT NULL,
    status       text NOT NULL,
    -- As reported, where the programme has a scale.
    scale_score  double precision,
    scale_se     double precision,
    level        text,
    scale_status text
);

-- The optional columns of a score: subscores, plausible values and so on.
CREATE TABLE score_measures (
    run_id     text NOT NULL,
    row_number bigint NOT NULL,
    measure    text NOT NULL,
    value      double precision NOT NULL
);

CREATE TABLE rejects (
    run_id text NOT NULL,
    file   text NOT NULL,
    line   bigint,
    id     text,
    rule   text NOT NULL,
    reason text NOT NULL
);
