# Dumps the database shop as CSV into the bucket backups. It needs the keys in a Secret:
#
#   kubectl create secret generic s3 \
#     --from-literal=AWS_ACCESS_KEY_ID=... --from-literal=AWS_SECRET_ACCESS_KEY=...
#
# On AWS, leave out endpoint and caSecretRef. An Import takes the same s3 block under from.
apiVersion: headroom.dev/v1alpha1
kind: Dump
metadata:
  name: shop-s3
spec:
  database:
    host: shop-db
    user: root
    passwordSecretRef: {name: shop-db, key: password}
  tables: ["shop.*"]
  to:
    s3:
      bucket: backups
      prefix: shop
      endpoint: https://minio:9000
      secretRef: {name: s3}
      caSecretRef: {name: minio-tls}
  format: csv
  threads: 20
  resources:
    limits: {memory: 128Mi}
