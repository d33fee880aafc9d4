apiVersion: v2
name: headroom
description: Dump, import and analyze MySQL, MariaDB and TiDB without getting anything OOM-killed
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.31.0-0"
keywords: [mysql, mariadb, tidb, backup, operator]
