-- A server on which `import -i dump-v1 --rename v1=copy` was killed after two of its three rows.
CREATE DATABASE _headroom;
CREATE TABLE _headroom.import_tables (
  id CHAR(32) CHARACTER SET ascii COLLATE ascii_bin NOT NULL PRIMARY KEY,
  version INT NOT NULL,
  fingerprint CHAR(32) CHARACTER SET ascii COLLATE ascii_bin NOT NULL,
  run_id TEXT NOT NULL,
  target_database VARCHAR(64) NOT NULL,
  target_table VARCHAR(64) NOT NULL,
  stage VARCHAR(16) NOT NULL,
  updated_at TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP,
  KEY (fingerprint),
  KEY (target_database, target_table)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
CREATE TABLE _headroom.import_files (
  id CHAR(32) CHARACTER SET ascii COLLATE ascii_bin NOT NULL,
  file INT NOT NULL,
  rows_done BIGINT NOT NULL,
  PRIMARY KEY (id, file)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO _headroom.import_tables VALUES
  ('023ce145af7e9d1a9f713325aa32197d', 1, '3c88094e74573e55b82297cc90437b36', '', 'copy', 't', 'loading', NOW());
INSERT INTO _headroom.import_files VALUES ('023ce145af7e9d1a9f713325aa32197d', 0, 2);

CREATE DATABASE copy;
CREATE TABLE copy.t (id INT, name VARCHAR(20) CHARACTER SET latin1, data BLOB, at TIMESTAMP NULL);
SET time_zone = '+00:00';
INSERT INTO copy.t VALUES (1, 'é', x'000a', '2026-01-31 08:00:00'), (2, 'it''s', NULL, NULL);
