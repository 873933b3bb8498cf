-- What analysts read: each programme as last published.

CREATE VIEW current_runs AS
SELECT p.programme, p.run_id, p.number, p.published_at
FROM publications AS p
WHERE p.number = (SELECT max(q.number) FROM publications AS q WHERE q.programme = p.programme);

CREATE VIEW current_items AS
SELECT
    r.programme,
    i.item,
    i.model,
    max(p.d) AS d,
    max(p.estimate) FILTER (WHERE p.parameter = 'a') AS a,
    max(p.estimate) FILTER (WHERE p.parameter = 'b') AS b,
    max(p.estimate) FILTER (WHERE p.parameter = 'c') AS c,
    max(p.estimate) FILTER (WHERE p.parameter = 'upper') AS upper,
    max(p.se) FILTER (WHERE p.parameter = 'a') AS se_a,
    max(p.se) FILTER (WHERE p.parameter = 'b') AS se_b,
    max(p.se) FILTER (WHERE p.parameter = 'c') AS se_c,
    max(p.se) FILTER (WHERE p.parameter = 'upper') AS se_upper,
    i.n,
    i.status,
    i.item_number,
    i.run_id
FROM current_runs AS r
JOIN items AS i ON i.run_id = r.run_id
LEFT JOIN item_parameters AS p ON p.run_id = i.run_id AND p.item = i.item
GROUP BY r.programme, i.item, i.model, i.n, i.status, i.item_number, i.run_id;

CREATE VIEW current_item_parameters AS
SELECT r.programme, p.item, p.parameter, p.d, p.estimate, p.se, p.run_id
FROM current_runs AS r
JOIN item_parameters AS p ON p.run_id = r.run_id;

CREATE VIEW current_scores AS
SELECT
    r.programme,
    s.id,
    s.theta,
    s.se,
    s.scale_score,
    s.scale_se,
    s.level,
    s.scale_status,
    s.n_items,
    s.status,
    s.file,
    s.line,
    f.sha256,
    s.row_number,
    s.run_id
FROM current_runs AS r
JOIN scores AS s ON s.run_id = r.run_id
JOIN run_files AS f ON f.run_id = s.run_id AND f.role = 'responses' AND f.name = s.file;
