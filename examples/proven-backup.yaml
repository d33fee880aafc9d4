# Dumps the database shop to S3 each night, encrypted, and proves that each dump restores.
# It needs the bucket and the Secrets of s3.yaml, a server test-db to restore into, and a key:
#
#   age-keygen -o 2026.txt      # prints the public key, which replaces YOUR_PUBLIC_KEY
#   kubectl create secret generic backup-keys --from-file=2026.txt
apiVersion: headroom.dev/v1alpha1
kind: Schedule
metadata:
  name: proven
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
      encrypt:
        recipients: [YOUR_PUBLIC_KEY]
      to:
        s3:
          bucket: backups
          prefix: proven
          endpoint: https://minio:9000
          secretRef: {name: s3}
          caSecretRef: {name: minio-tls}
      deadline: 6h
  restoreTest:
    database:
      host: test-db
      user: root
      passwordSecretRef: {name: test-db, key: password}
    decrypt:
      secretRef: {name: backup-keys}
    checks:
      - SELECT COUNT(*) > 0 FROM shop.t1
    deadline: 12h
