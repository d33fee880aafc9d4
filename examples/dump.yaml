# Dumps the database shop into the folder shop of the claim dumps. shop-db is a Service, so the
# operator finds the server's pods and sizes the job to fit their memory limit.
apiVersion: headroom.dev/v1alpha1
kind: Dump
metadata:
  name: shop
spec:
  database:
    host: shop-db
    user: root
    passwordSecretRef: {name: shop-db, key: password}
  tables: ["shop.*"]
  to:
    volume: {claimName: dumps, path: shop}
  resources:
    limits: {memory: 256Mi}
