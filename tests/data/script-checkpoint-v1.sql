-- On top of checkpoint-v1.sql: `import -i script-v1.sql --rename v1=copy` stopped after two rows.
SET @file = '4d748aeb76657e7da8206f5a20538531', @t = '5201cfb0e28ee0a37e08b4b5557582f2';
SET @fingerprint = 'd980e4cf05a1f5b686317c660fbba30a';
INSERT INTO _headroom.import_tables VALUES
  (@file, 1, @fingerprint, '', '', 'script 571b20b03d8d4236c2d1ec9c2772e132', 'loading', NOW()),
  (@t, 1, @fingerprint, '', 'copy', 't', 'loading', NOW());
INSERT INTO _headroom.import_files VALUES
  (@file, 0, 12), (@file, 1, 0), (@file, 2, 9), (@file, 3, 1), (@file, 4, 1),
  (@t, 0, 0), (@t, 1, -269845418604888388);

CREATE TABLE copy.t (name VARCHAR(9));
INSERT INTO copy.t VALUES ('é'), ('é');
