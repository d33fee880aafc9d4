# A Prometheus rule file. The chart's PrometheusRule holds the same, with lateAfterHours in place of
# the six hours and unprovenAfterHours in HeadroomBackupUnproven. Only the leader reports on
# resources, so each rule drops the labels of the pod, and an alert outlasts the gap while the leader changes.
groups:
  - name: headroom
    rules:
      # A due run has not started, or has neither succeeded nor failed, for too long.
      - record: schedule:headroom_schedule_late:max
        expr: |
          max by (namespace, schedule) (
            time() - (headroom_schedule_next_due_timestamp_seconds > 0) > 6 * 3600
            or
            time() - (headroom_schedule_last_due_timestamp_seconds
                      > headroom_schedule_last_success_timestamp_seconds) > 6 * 3600
              and headroom_schedule_consecutive_failures == 0
          )

      - alert: HeadroomScheduleNeverSucceeded
        expr: |
          max by (namespace, schedule) (headroom_schedule_last_success_timestamp_seconds) == 0
          and on (namespace, schedule) (
            headroom_schedule_consecutive_failures > 0
            or headroom_schedule_stalled == 1
            or schedule:headroom_schedule_late:max
          )
          unless on (namespace, schedule) headroom_schedule_suspended == 1
        keep_firing_for: 5m
        labels: {severity: critical}
        annotations:
          summary: No run of Schedule {{ $labels.namespace }}/{{ $labels.schedule }} has ever succeeded, though one should have.
          description: &describeSchedule See `kubectl describe schedule -n {{ $labels.namespace }} {{ $labels.schedule }}`.

      - alert: HeadroomScheduleFailing
        expr: |
          max by (namespace, schedule) (
            (headroom_schedule_consecutive_failures > 0 or headroom_schedule_stalled == 1)
            and headroom_schedule_last_success_timestamp_seconds > 0
            unless headroom_schedule_suspended == 1
          )
        keep_firing_for: 5m
        labels: {severity: critical}
        annotations:
          summary: The last run of Schedule {{ $labels.namespace }}/{{ $labels.schedule }} failed, or it cannot start one.
          description: *describeSchedule

      - alert: HeadroomScheduleLate
        expr: |
          schedule:headroom_schedule_late:max
          and on (namespace, schedule) headroom_schedule_last_success_timestamp_seconds > 0
          unless on (namespace, schedule) headroom_schedule_suspended == 1
        keep_firing_for: 5m
        labels: {severity: critical}
        annotations:
          summary: A run of Schedule {{ $labels.namespace }}/{{ $labels.schedule }} was due {{ $value | humanizeDuration }} ago and has not succeeded.
          description: *describeSchedule

      - alert: HeadroomDumpPartial
        expr: |
          max by (namespace, schedule) (headroom_schedule_last_run_partial) == 1
          unless on (namespace, schedule) headroom_schedule_suspended == 1
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: The last dump of Schedule {{ $labels.namespace }}/{{ $labels.schedule }} restores, but lacks something.
          description: *describeSchedule

      - alert: HeadroomBackupDamaged
        expr: max by (namespace, schedule) (headroom_schedule_damaged_backups) > 0
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: A dump of Schedule {{ $labels.namespace }}/{{ $labels.schedule }} is damaged, and does not restore.
          description: *describeSchedule

      - alert: HeadroomRestoreTestFailing
        expr: |
          max by (namespace, schedule) (headroom_schedule_restore_test_failed) == 1
          unless on (namespace, schedule) headroom_schedule_suspended == 1
        keep_firing_for: 5m
        labels: {severity: critical}
        annotations:
          summary: The last restore test of Schedule {{ $labels.namespace }}/{{ $labels.schedule }} failed.
          description: *describeSchedule

      # Its tests fail, hang, cannot start, or pass only by leaving something out.
      - alert: HeadroomBackupUnproven
        expr: |
          time() - max by (namespace, schedule) (headroom_schedule_unproven_since_timestamp_seconds > 0) > 3600 * 24
          unless on (namespace, schedule) headroom_schedule_suspended == 1
        keep_firing_for: 5m
        labels: {severity: critical}
        annotations:
          summary: A restore test of Schedule {{ $labels.namespace }}/{{ $labels.schedule }} was due {{ $value | humanizeDuration }} ago, and no dump has been proven since.
          description: *describeSchedule

      - alert: HeadroomRetentionFailing
        expr: max by (namespace, schedule) (headroom_schedule_retention_failed) == 1
        for: 15m
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: Old dumps of Schedule {{ $labels.namespace }}/{{ $labels.schedule }} are not being removed or listed.
          description: *describeSchedule

      - alert: HeadroomArchiveBehind
        expr: time() - max by (namespace, name) (headroom_archive_window_end_timestamp_seconds) > 600
        for: 5m
        keep_firing_for: 5m
        labels: {severity: critical}
        annotations:
          summary: BinlogArchive {{ $labels.namespace }}/{{ $labels.name }} may lack the commits of more than ten minutes.
          description: &describeArchive See `kubectl describe binlogarchive -n {{ $labels.namespace }} {{ $labels.name }}`.

      # The server's log was purged too early, it holds something that cannot be applied, or there is no dump.
      - alert: HeadroomArchiveBroken
        expr: max by (namespace, name) (headroom_archive_broken) == 1
        keep_firing_for: 5m
        labels: {severity: critical}
        annotations:
          summary: No dump leads to the end of BinlogArchive {{ $labels.namespace }}/{{ $labels.name }}; take one.
          description: *describeArchive

      # For a day, since a failed resource stays until someone deletes it.
      - alert: HeadroomRunFailed
        expr: |
          max by (kind, namespace, name, reason) (headroom_run_info{phase="Failed", schedule=""})
          and on (kind, namespace, name) time() - headroom_run_completion_timestamp_seconds < 24 * 3600
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} failed as {{ $labels.reason }}."
          description: &describeRun See `kubectl describe {{ $labels.kind }} -n {{ $labels.namespace }} {{ $labels.name }}`.

      - alert: HeadroomRunQueuedLong
        expr: time() - max by (kind, namespace, name) (headroom_run_queued_timestamp_seconds) > 6 * 3600
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} has waited {{ $value | humanizeDuration }} for its server."
          description: *describeRun

      - alert: HeadroomServerOOMKilled
        expr: |
          time() - max by (kind, namespace, name) (headroom_run_last_oom_kill_timestamp_seconds{side="server"}) < 3600
        keep_firing_for: 5m
        labels: {severity: critical}
        annotations:
          summary: The database was OOM-killed while {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} ran.
          description: *describeRun

      - alert: HeadroomOperatorDown
        expr: absent(headroom_leader == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of the Headroom operator leads, or none is scraped.
          description: No run starts, and no other Headroom alert can fire.

      - alert: HeadroomReconcilesFailing
        expr: sum by (kind) (rate(headroom_reconciles_total{result="error"}[3m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The Headroom operator keeps failing to reconcile a {{ $labels.kind }}.
          description: The leader's log names the resource and the error.
