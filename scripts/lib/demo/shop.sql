-- The demo's database. The seq_ tables are MariaDB's built-in sequences.
CREATE DATABASE shop CHARACTER SET utf8mb4;
USE shop;

CREATE TABLE customers (
  id INT PRIMARY KEY,
  name VARCHAR(80) NOT NULL,
  email VARCHAR(120) NOT NULL UNIQUE
);
INSERT INTO customers
SELECT seq, CONCAT(ELT(1 + seq % 4, 'Zoë', 'O''Brien', '山田', 'Ada'), ' ', seq),
       CONCAT('customer', seq, '@example.com')
FROM seq_1_to_20000;

CREATE TABLE orders (
  id BIGINT PRIMARY KEY,
  customer_id INT NOT NULL,
  placed_at DATETIME NOT NULL,
  total DECIMAL(10, 2) NOT NULL,
  reference CHAR(64),
  FOREIGN KEY (customer_id) REFERENCES customers (id)
);
INSERT INTO orders
SELECT seq, 1 + CRC32(seq) % 20000, '2024-01-01' + INTERVAL seq MINUTE, CRC32(seq) % 50000 / 100,
       IF(seq % 10 = 0, NULL, SHA2(seq, 256))
FROM seq_1_to_300000;

-- Wide rows, which are what gets a server killed when many are read at once.
CREATE TABLE invoices (id INT PRIMARY KEY, scan LONGBLOB NOT NULL);
INSERT INTO invoices SELECT seq, REPEAT(UNHEX(SHA2(seq, 512)), 32768) FROM seq_1_to_12;
