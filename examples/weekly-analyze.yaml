# Each Sunday night, refreshes the statistics that have gone stale, the worst first.
apiVersion: headroom.dev/v1alpha1
kind: Schedule
metadata:
  name: weekly-analyze
spec:
  cron: "0 1 * * sun"
  timeZone: Europe/Berlin
  template:
    kind: Analyze
    spec:
      database:
        host: shop-db
        user: root
        passwordSecretRef: {name: shop-db, key: password}
      tables: ["shop_staging.*"]
      staleOnly: true
      window: {start: "01:00", end: "05:00", timeZone: Europe/Berlin}
