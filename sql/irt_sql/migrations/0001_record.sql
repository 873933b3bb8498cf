-- The record: every file that a run read, byte for byte, under the SHA-256 of its content.

CREATE TABLE files (
    sha256    text PRIMARY KEY,
    size      bigint NOT NULL CHECK (size >= 0),
    stored_at timestamptz NOT NULL DEFAULT current_timestamp
);

-- Lines keep their endings, so that joined in order they are the file again.
-- Tables with a row per examinee have no keys: an index would cost more than the load.
CREATE TABLE file_lines (
    sha256  text NOT NULL,
    line    bigint NOT NULL,
    content bytea NOT NULL
);
