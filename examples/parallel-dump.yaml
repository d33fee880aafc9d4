# Dumps the database ledger from TiDB with four pods, which all read at one timestamp.
# It needs the Secrets of s3.yaml. An Import takes the same parallelism, on any server.
apiVersion: headroom.dev/v1alpha1
kind: Dump
metadata:
  name: ledger
spec:
  database:
    host: basic-tidb
    port: 4000
    user: root
    passwordSecretRef: {name: basic-tidb, key: password}
  tables: ["ledger.*"]
  to:
    s3:
      bucket: backups
      prefix: ledger
      endpoint: https://minio:9000
      secretRef: {name: s3}
      caSecretRef: {name: minio-tls}
  parallelism: 4
  resources:
    limits: {memory: 128Mi}
