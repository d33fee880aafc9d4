# Loads the dump that dump.yaml made as the database shop_copy, then analyzes its tables.
apiVersion: headroom.dev/v1alpha1
kind: Import
metadata:
  name: shop-copy
spec:
  database:
    host: shop-db
    user: root
    passwordSecretRef: {name: shop-db, key: password}
  from:
    volume: {claimName: dumps, path: shop}
  rename:
    - {from: shop, to: shop_copy}
