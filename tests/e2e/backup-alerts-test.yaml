# For `promtool test rules`, beside a copy of the chart's alerts.yaml. Time starts at zero.
rule_files: [alerts.yaml]
evaluation_interval: 5m
tests:
  - name: partial dumps and restore tests
    interval: 5m
    input_series:
      # Its dumps are whole and proven.
      - {series: 'headroom_schedule_last_run_partial{namespace="a",schedule="good"}', values: 0x320}
      - {series: 'headroom_schedule_restore_test_failed{namespace="a",schedule="good"}', values: 0x320}
      - {series: 'headroom_schedule_unproven_since_timestamp_seconds{namespace="a",schedule="good"}', values: 0x320}
      # Its dump lacks something, until a whole one follows.
      - {series: 'headroom_schedule_last_run_partial{namespace="a",schedule="short"}', values: 1x24 0x296}
      # One of its dumps is damaged, until it is removed.
      - {series: 'headroom_schedule_damaged_backups{namespace="a",schedule="rotten"}', values: 1x24 0x296}
      # Its test failed, and no later one passes.
      - {series: 'headroom_schedule_restore_test_failed{namespace="a",schedule="bad"}', values: 1x320}
      - {series: 'headroom_schedule_unproven_since_timestamp_seconds{namespace="a",schedule="bad"}', values: 60x320}
      # Its test never ends.
      - {series: 'headroom_schedule_restore_test_failed{namespace="a",schedule="hung"}', values: 0x320}
      - {series: 'headroom_schedule_unproven_since_timestamp_seconds{namespace="a",schedule="hung"}', values: 60x320}
      # It has every fault, but is suspended.
      - {series: 'headroom_schedule_last_run_partial{namespace="a",schedule="off"}', values: 1x320}
      - {series: 'headroom_schedule_restore_test_failed{namespace="a",schedule="off"}', values: 1x320}
      - {series: 'headroom_schedule_unproven_since_timestamp_seconds{namespace="a",schedule="off"}', values: 60x320}
      - {series: 'headroom_schedule_suspended{namespace="a",schedule="off"}', values: 1x320}
      - {series: 'headroom_leader{namespace="default"}', values: 1x320}
    promql_expr_test:
      - expr: &firing count by (alertname, schedule) (ALERTS{alertstate="firing"})
        eval_time: 1h
        exp_samples:
          - {labels: '{alertname="HeadroomDumpPartial",schedule="short"}', value: 1}
          - {labels: '{alertname="HeadroomBackupDamaged",schedule="rotten"}', value: 1}
          - &bad {labels: '{alertname="HeadroomRestoreTestFailing",schedule="bad"}', value: 1}
      - expr: *firing
        eval_time: 23h
        exp_samples: [*bad]
      - expr: *firing
        eval_time: 25h
        exp_samples:
          - *bad
          - {labels: '{alertname="HeadroomBackupUnproven",schedule="bad"}', value: 1}
          - {labels: '{alertname="HeadroomBackupUnproven",schedule="hung"}', value: 1}
  - name: archives
    interval: 5m
    input_series:
      - {series: 'headroom_archive_window_end_timestamp_seconds{namespace="a",name="good"}', values: 0+300x20}
      - {series: 'headroom_archive_broken{namespace="a",name="good"}', values: 0x20}
      - {series: 'headroom_archive_window_end_timestamp_seconds{namespace="a",name="stuck"}', values: 60x20}
      # It has a gap, until a dump is taken.
      - {series: 'headroom_archive_broken{namespace="a",name="purged"}', values: 1x3 0x16}
      - {series: 'headroom_leader{namespace="default"}', values: 1x20}
    promql_expr_test:
      - expr: &archives count by (alertname, name) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="HeadroomArchiveBroken",name="purged"}', value: 1}]
      - expr: *archives
        eval_time: 1h
        exp_samples: [{labels: '{alertname="HeadroomArchiveBehind",name="stuck"}', value: 1}]
