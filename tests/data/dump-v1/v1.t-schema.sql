/*!40014 SET FOREIGN_KEY_CHECKS=0*/;
/*!40101 SET NAMES utf8mb4*/;
/*!40103 SET TIME_ZONE='+00:00'*/;
CREATE TABLE `t` (
  `id` int(11) DEFAULT NULL,
  `name` varchar(20) CHARACTER SET latin1 COLLATE latin1_swedish_ci DEFAULT NULL,
  `data` blob DEFAULT NULL,
  `at` timestamp NULL DEFAULT NULL
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
