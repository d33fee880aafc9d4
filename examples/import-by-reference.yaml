# Waits until the Dump of dump.yaml has succeeded, and loads what it wrote as shop_staging.
# The two can be applied together, in any order.
apiVersion: headroom.dev/v1alpha1
kind: Import
metadata:
  name: shop-staging
spec:
  database:
    host: shop-db
    user: root
    passwordSecretRef: {name: shop-db, key: password}
  from:
    dumpRef: {name: shop}
  rename:
    - {from: shop, to: shop_staging}
