# Each working day, replaces the database shop_staging with the newest dump of nightly-dump.yaml.
apiVersion: headroom.dev/v1alpha1
kind: Schedule
metadata:
  name: nightly-import
spec:
  cron: "0 6 * * mon-fri"
  timeZone: Europe/Berlin
  startingDeadline: 2h  # Not in the middle of the working day.
  template:
    kind: Import
    spec:
      database:
        host: shop-db
        user: root
        passwordSecretRef: {name: shop-db, key: password}
      from:
        volume: {claimName: dumps, path: nightly}
        latest: true
      rename:
        - {from: shop, to: shop_staging}
      ifExists: Swap
