# Dumps the database shop each night, and archives its server's binary log, so that any moment of the
# last week can be restored. docs/guides/point-in-time.md explains it, and s3.yaml the Secrets.
apiVersion: headroom.dev/v1alpha1
kind: Schedule
metadata:
  name: base
spec:
  cron: "30 2 * * *"
  retention: {keepLast: 7}
  template:
    kind: Dump
    spec:
      database:
        host: shop-db
        user: root
        passwordSecretRef: {name: shop-db, key: password}
      tables: ["shop.*"]
      to:
        s3:
          bucket: backups
          prefix: dumps
          endpoint: https://minio:9000
          secretRef: {name: s3}
          caSecretRef: {name: minio-tls}
---
apiVersion: headroom.dev/v1alpha1
kind: BinlogArchive
metadata:
  name: shop
spec:
  database:
    host: shop-db
    user: root
    passwordSecretRef: {name: shop-db, key: password}
  to:
    s3:
      bucket: backups
      prefix: binlog
      endpoint: https://minio:9000
      secretRef: {name: s3}
      caSecretRef: {name: minio-tls}
  dumps:
    s3:
      bucket: backups
      prefix: dumps
      endpoint: https://minio:9000
      secretRef: {name: s3}
      caSecretRef: {name: minio-tls}
  prune: true
