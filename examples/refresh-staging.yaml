# Each night, dumps a masked tenth of the database shop, and swaps it into shop_staging.
# docs/guides/refresh-staging.md explains it. It needs a key:
#
#   kubectl create secret generic mask-key --from-file=key=<(openssl rand -hex 32)
apiVersion: headroom.dev/v1alpha1
kind: Schedule
metadata:
  name: masked-sample
spec:
  cron: "0 4 * * *"
  retention: {keepLast: 2}
  template:
    kind: Dump
    spec:
      database:
        host: shop-db
        user: root
        passwordSecretRef: {name: shop-db, key: password}
      tables: ["shop.*", "!shop.log"]
      where:
        - {tables: shop.customers, condition: "id % 10 = 0"}
      dropOrphans: true
      mask:
        keySecretRef: {name: mask-key}
        rules:
          - {tables: shop.customers, columns: [id], as: Keep}
          - {tables: shop.customers, columns: [name], as: Name}
          - {tables: shop.orders, columns: [id, customer], as: Keep}
          - {tables: shop.orders, columns: [note], as: Constant, value: removed}
      to:
        volume: {claimName: dumps, path: samples}
---
apiVersion: headroom.dev/v1alpha1
kind: Schedule
metadata:
  name: refresh-staging
spec:
  cron: "0 6 * * *"
  startingDeadline: 2h
  template:
    kind: Import
    spec:
      database:
        host: shop-db
        user: root
        passwordSecretRef: {name: shop-db, key: password}
      from:
        volume: {claimName: dumps, path: samples}
        latest: true
      masked: true
      rename:
        - {from: shop, to: shop_staging}
      definers: Strip
      ifExists: Swap
