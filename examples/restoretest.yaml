# Restores the dump that dump.yaml made into scratch databases, compares and checks them, and drops
# them again. With a folder of dumps as its path, it tests the latest.
apiVersion: headroom.dev/v1alpha1
kind: RestoreTest
metadata:
  name: shop
spec:
  database:
    host: shop-db
    user: root
    passwordSecretRef: {name: shop-db, key: password}
  from:
    volume: {claimName: dumps, path: shop}
  checks:
    - SELECT COUNT(*) > 0 FROM shop.t1
