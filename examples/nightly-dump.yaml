# Dumps the database shop each night into a new folder below nightly, and keeps a week of them.
# The chart's alert rules fire when it stops succeeding: see docs/guides/nightly-backup.md.
# To try it at once:
#
#   kubectl annotate --overwrite schedules.headroom.dev nightly headroom.dev/run-now=$(date +%s)
apiVersion: headroom.dev/v1alpha1
kind: Schedule
metadata:
  name: nightly
spec:
  cron: "30 2 * * *"
  timeZone: Europe/Berlin
  retention: {keepLast: 7}
  template:
    kind: Dump
    spec:
      database:
        host: shop-db
        user: root
        passwordSecretRef: {name: shop-db, key: password}
      tables: ["shop.*"]
      to:
        volume: {claimName: dumps, path: nightly}
      deadline: 6h
