# Refreshes the optimizer's statistics for the tables that import.yaml made.
apiVersion: headroom.dev/v1alpha1
kind: Analyze
metadata:
  name: shop-copy
spec:
  database:
    host: shop-db
    user: root
    passwordSecretRef: {name: shop-db, key: password}
  tables: ["shop_copy.*"]
