# For `promtool test rules`, beside a copy of the chart's alerts.yaml. Time starts at zero.
rule_files: [alerts.yaml]
evaluation_interval: 5m
tests:
  - name: schedules
    interval: 5m
    input_series:
      # Its first run is not due yet.
      - {series: 'headroom_schedule_last_success_timestamp_seconds{namespace="a",schedule="new"}', values: 0x100}
      - {series: 'headroom_schedule_next_due_timestamp_seconds{namespace="a",schedule="new"}', values: 86400x100}
      - {series: 'headroom_schedule_last_due_timestamp_seconds{namespace="a",schedule="new"}', values: 0x100}
      - {series: 'headroom_schedule_consecutive_failures{namespace="a",schedule="new"}', values: 0x100}
      # Its first run hangs.
      - {series: 'headroom_schedule_last_success_timestamp_seconds{namespace="a",schedule="hung"}', values: 0x100}
      - {series: 'headroom_schedule_last_due_timestamp_seconds{namespace="a",schedule="hung"}', values: 60x100}
      - {series: 'headroom_schedule_consecutive_failures{namespace="a",schedule="hung"}', values: 0x100}
      # Its first run failed.
      - {series: 'headroom_schedule_last_success_timestamp_seconds{namespace="a",schedule="wrong"}', values: 0x100}
      - {series: 'headroom_schedule_consecutive_failures{namespace="a",schedule="wrong"}', values: 1x100}
      # So did this one's, but it is suspended.
      - {series: 'headroom_schedule_last_success_timestamp_seconds{namespace="a",schedule="off"}', values: 0x100}
      - {series: 'headroom_schedule_consecutive_failures{namespace="a",schedule="off"}', values: 1x100}
      - {series: 'headroom_schedule_suspended{namespace="a",schedule="off"}', values: 1x100}
      # Its spec is invalid.
      - {series: 'headroom_schedule_last_success_timestamp_seconds{namespace="a",schedule="typo"}', values: 0x100}
      - {series: 'headroom_schedule_stalled{namespace="a",schedule="typo"}', values: 1x100}
      # It worked once, and then failed.
      - {series: 'headroom_schedule_last_success_timestamp_seconds{namespace="a",schedule="broke"}', values: 30x100}
      - {series: 'headroom_schedule_last_due_timestamp_seconds{namespace="a",schedule="broke"}', values: 60x100}
      - {series: 'headroom_schedule_consecutive_failures{namespace="a",schedule="broke"}', values: 2x100}
      # It worked once, and no later run starts.
      - {series: 'headroom_schedule_last_success_timestamp_seconds{namespace="a",schedule="stuck"}', values: 30x100}
      - {series: 'headroom_schedule_next_due_timestamp_seconds{namespace="a",schedule="stuck"}', values: 60x100}
      # It works, but cannot prune.
      - {series: 'headroom_schedule_last_success_timestamp_seconds{namespace="a",schedule="good"}', values: 90x100}
      - {series: 'headroom_schedule_last_due_timestamp_seconds{namespace="a",schedule="good"}', values: 60x100}
      - {series: 'headroom_schedule_next_due_timestamp_seconds{namespace="a",schedule="good"}', values: 86400x100}
      - {series: 'headroom_schedule_consecutive_failures{namespace="a",schedule="good"}', values: 0x100}
      - {series: 'headroom_schedule_retention_failed{namespace="a",schedule="good"}', values: 1x100}
      - {series: 'headroom_leader{namespace="default",pod="one"}', values: 1x100}
    promql_expr_test:
      - expr: &schedules count by (alertname, schedule) (ALERTS{alertstate="firing"})
        eval_time: 1h
        exp_samples:
          - &wrong {labels: '{alertname="HeadroomScheduleNeverSucceeded",schedule="wrong"}', value: 1}
          - &typo {labels: '{alertname="HeadroomScheduleNeverSucceeded",schedule="typo"}', value: 1}
          - &broke {labels: '{alertname="HeadroomScheduleFailing",schedule="broke"}', value: 1}
          - &good {labels: '{alertname="HeadroomRetentionFailing",schedule="good"}', value: 1}
      - expr: *schedules
        eval_time: 7h
        exp_samples:
          - *wrong
          - *typo
          - *broke
          - *good
          - {labels: '{alertname="HeadroomScheduleNeverSucceeded",schedule="hung"}', value: 1}
          - {labels: '{alertname="HeadroomScheduleLate",schedule="stuck"}', value: 1}

  - name: runs and the operator
    interval: 5m
    input_series:
      - {series: 'headroom_run_info{kind="Dump",namespace="a",name="failed",phase="Failed",reason="AccessDenied"}', values: 1x320}
      - {series: 'headroom_run_completion_timestamp_seconds{kind="Dump",namespace="a",name="failed"}', values: 60x320}
      # Its Schedule has the alert.
      - {series: 'headroom_run_info{kind="Dump",namespace="a",name="nightly-1",phase="Failed",schedule="nightly"}', values: 1x320}
      - {series: 'headroom_run_completion_timestamp_seconds{kind="Dump",namespace="a",name="nightly-1"}', values: 60x320}
      - {series: 'headroom_run_queued_timestamp_seconds{kind="Dump",namespace="a",name="queued"}', values: 60x320}
      - {series: 'headroom_run_last_oom_kill_timestamp_seconds{kind="Dump",namespace="a",name="heavy",side="server"}', values: 60x320}
      - {series: 'headroom_run_last_oom_kill_timestamp_seconds{kind="Dump",namespace="a",name="small",side="job"}', values: 60x320}
      - {series: 'headroom_leader{namespace="another-release"}', values: 1x320}
      - {series: 'headroom_leader{namespace="default",pod="one"}', values: 1x12 0x300}
      - {series: 'headroom_leader{namespace="default",pod="two"}', values: 0x320}
    promql_expr_test:
      - expr: &runs count by (alertname, name) (ALERTS{alertstate="firing"})
        eval_time: 50m
        exp_samples:
          - {labels: '{alertname="HeadroomRunFailed",name="failed"}', value: 1}
          - {labels: '{alertname="HeadroomServerOOMKilled",name="heavy"}', value: 1}
      - expr: *runs
        eval_time: 25h
        exp_samples:
          - {labels: '{alertname="HeadroomRunQueuedLong",name="queued"}', value: 1}
          - {labels: '{alertname="HeadroomOperatorDown"}', value: 1}

  - name: errors that last, errors that do not, and a change of leader
    interval: 1m
    input_series:
      - {series: 'headroom_reconciles_total{kind="Dump",result="error"}', values: 0+1x30}
      - {series: 'headroom_reconciles_total{kind="Import",result="error"}', values: 0x3 1x8 2x8 3x8}
      - {series: 'headroom_schedule_last_success_timestamp_seconds{namespace="a",schedule="wrong"}', values: 0x23 stale _x2 0x3}
      - {series: 'headroom_schedule_consecutive_failures{namespace="a",schedule="wrong"}', values: 1x23 stale _x2 1x3}
      - {series: 'headroom_leader{namespace="default"}', values: 1x30}
    promql_expr_test:
      - expr: count by (alertname, kind) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="HeadroomReconcilesFailing",kind="Dump"}', value: 1}
          - {labels: '{alertname="HeadroomScheduleNeverSucceeded"}', value: 1}
