# The Schedule's CRD. It is read after kinds.yaml, whose anchors it uses. ./expand fills in
# template.spec from the specs of Dump, Import and Analyze, and restoreTest from that of RestoreTest.

- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: schedules.headroom.dev
  spec:
    group: headroom.dev
    scope: Namespaced
    names: {kind: Schedule, plural: schedules, singular: schedule, shortNames: [hsched], categories: [headroom]}
    versions:
      - name: v1alpha1
        served: true
        storage: true
        subresources: {status: {}}
        additionalPrinterColumns:
          - {name: Kind, type: string, jsonPath: .spec.template.kind}
          - {name: Cron, type: string, jsonPath: .spec.cron}
          - {name: Phase, type: string, jsonPath: .status.phase}
          - {name: Last Run, type: string, jsonPath: .status.lastRun.reason}
          - {name: Last Success, type: date, jsonPath: .status.lastSuccessTime}
          - {name: Last Proven, type: date, jsonPath: .status.lastProvenTime}
          - {name: Backups, type: integer, jsonPath: .status.backupCount}
          - {name: Next, type: string, jsonPath: .status.nextScheduleTime}
          - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
          - {name: Time Zone, type: string, jsonPath: .spec.timeZone, priority: 1}
          - {name: Retention, type: string, jsonPath: '.status.conditions[?(@.type=="Pruned")].reason', priority: 1}
          - {name: Last Test, type: string, jsonPath: .status.restoreTest.lastRun.reason, priority: 1}
          - {name: Message, type: string, jsonPath: .status.message, priority: 1}
        schema:
          openAPIV3Schema:
            description: Creates a Dump, Import or Analyze at set times, one at a time, tests that dumps restore, and removes old ones.
            type: object
            required: [spec]
            x-kubernetes-validations:
              - {rule: size(self.metadata.name) <= 63, message: "the name becomes a label, so it can have at most 63 characters"}
            properties:
              spec:
                description: When to run what, and what to keep.
                type: object
                required: [cron, template]
                x-kubernetes-validations:
                  - {rule: "!has(self.retention) || self.template.kind == 'Dump'", fieldPath: .retention, message: only dumps have a retention}
                  - {rule: "!has(self.restoreTest) || self.template.kind == 'Dump'", fieldPath: .restoreTest, message: only dumps have restore tests}
                  - {rule: "!has(self.restoreTest) || !has(self.template.spec.encrypt) || has(self.restoreTest.decrypt)", fieldPath: .restoreTest.decrypt, message: "is required, since the dumps are encrypted"}
                properties:
                  cron:
                    description: Minute, hour, day of the month, month and day of the week, such as "30 2 * * *". Or @hourly, @daily, @weekly, @monthly or @yearly.
                    type: string
                    maxLength: 256
                    x-kubernetes-validations:
                      - rule: self.matches('^ *(@[a-z]+|([-*/,0-9A-Za-z]+ +){4}[-*/,0-9A-Za-z]+) *$')
                        message: must have five fields, such as "30 2 * * *", with the time zone in timeZone
                  timeZone: {description: "The zone of cron, such as Europe/Berlin. Default UTC.", <<: *timeZone}
                  suspend: {description: "While true, no run, restore test or retention starts. One that has started goes on.", type: boolean}
                  startingDeadline: {description: "How late a run may start, such as 2h. By default the latest missed run is made up for at any time.", <<: *duration}
                  history:
                    description: How many finished runs stay as resources, and how many restore tests. Deleting one deletes no data.
                    type: object
                    properties:
                      succeeded: {description: Default 3., <<: &historyLimit {type: integer, minimum: 0, maximum: 1000}}
                      failed: {description: Default 3., <<: *historyLimit}
                  retention:
                    description: Which of this Schedule's dumps to remove after each run. The newest whole one and the last proven one always stay. By default all do.
                    type: object
                    x-kubernetes-validations:
                      - {rule: has(self.keepLast) || has(self.maxAge), message: "needs keepLast, maxAge or both"}
                    properties:
                      keepLast: {description: How many whole dumps to keep., type: integer, minimum: 1, maximum: 100000}
                      maxAge: {description: "The age at which a dump is removed, such as 30d. It never leaves fewer than keepLast.", <<: *duration}
                      dryRun: {description: Only report what would be removed., type: boolean}
                  restoreTest:
                    description: Tests that the dumps restore. Besides every, it is the spec of a RestoreTest without from, tables and suspend.
                    type: object
                    required: [database]
                    properties:
                      every: {description: Test each Nth successful dump. After a failed test the next dump is tested too. Default 1., type: integer, minimum: 1, maximum: 10000}
                      database: {description: "The server to restore into, which needs room for a copy, and an account that may create databases there."}
                      resources: {description: Resources of the job's container. By default the template's.}
                      pod: {description: "Settings of the job's pod, over those of the template."}
                  template:
                    description: What each run is made from. A change applies from the next run.
                    type: object
                    required: [kind, spec]
                    properties:
                      kind: {<<: *immutable, description: The kind of the runs., type: string, enum: [Dump, Import, Analyze]}
                      metadata:
                        description: Added to each run's own.
                        type: object
                        properties:
                          labels: {description: Labels of each run., <<: *stringMap}
                          annotations: {description: Annotations of each run., <<: *stringMap}
                      spec:
                        description: The spec of that kind, without runID and suspend. A Dump writes to a new folder below its path or prefix.
                        type: object
                        required: [database]
              status:
                description: What the operator has observed and decided. More values may be added to any list of values here.
                type: object
                default: {observedGeneration: -1}
                properties:
                  observedGeneration: *observedGeneration
                  phase: {description: "Scheduled, Running, Suspended or Invalid.", type: string}
                  reason: *reason
                  message: *message
                  nextScheduleTime: {description: When the next run is due. It is in the past while that run has to wait., <<: *time}
                  lastScheduleTime: {description: When the last run that cron started was due., <<: *time}
                  lastSuccessTime: {description: When a run last succeeded. It outlives that run's resource., <<: *time}
                  lastFailureTime: {description: When a run last failed., <<: *time}
                  consecutiveFailures: {description: Runs that have failed since the last success., type: integer}
                  lastRunNow: {description: The value of the annotation headroom.dev/run-now that was last acted on., type: string}
                  active: &activeRun
                    description: The run that has not finished.
                    type: object
                    properties:
                      name: &runName {description: The name of its resource., type: string}
                      uid: {description: "Its UID, once it exists.", type: string}
                      awaitsRoom: {description: Whether it waits for the debris of failed runs to be removed., type: boolean}
                  lastRun: &finishedRun
                    description: The run that finished last.
                    type: object
                    properties:
                      name: *runName
                      phase: {description: Succeeded or Failed., type: string}
                      reason: *reason
                      message: *message
                      completionTime: {description: When it finished., <<: *time}
                  retention: {description: The latest Job that removes old dumps and lists the rest., <<: *helperJob}
                  retentionDue: {description: Whether a run or a test has finished or the spec has changed since that Job started., type: boolean}
                  spared: {description: The folders that Imports needed when that Job was created., <<: *strings}
                  debris: {description: The failed runs whose unfinished folders go before the next run starts., <<: *strings}
                  backups:
                    description: The dumps that exist, newest first, up to 100.
                    type: array
                    items:
                      type: object
                      properties:
                        name: {description: "The name of its run, and of its folder.", type: string}
                        time: {description: When it was taken., type: string}
                        storedBytes: *storedBytes
                        storedSize: *storedSize
                        state: {description: "Whole, Partial, Subset, Masked, Damaged or Unreadable.", type: string}
                        encrypted: {description: Whether it takes a key to restore., type: boolean}
                        provenTime: {description: When it last passed a restore test. Absent if it has not., type: string}
                  backupCount: {description: "How many dumps exist, listed or not.", type: integer}
                  lastProvenTime: {description: When a restore test last proved a dump., <<: *time}
                  lastProven:
                    description: That dump.
                    type: object
                    properties:
                      name: {description: "The name of its run, and of its folder.", type: string}
                      <<: *proof
                  restoreTest:
                    description: How the restore tests stand.
                    type: object
                    properties:
                      untestedDumps: {description: Successful dumps since one was last chosen for a test., type: integer}
                      due:
                        description: The dump whose test is to start next.
                        type: object
                        properties:
                          name: *runName
                          from: {description: "Where it is, as a volume or s3 block.", type: object, x-kubernetes-preserve-unknown-fields: true}
                      active: {<<: *activeRun, description: The test that has not finished.}
                      lastRun: {<<: *finishedRun, description: The test that finished last.}
                      unprovenSince: {description: When the first test since the last proof fell due., <<: *time}
                  conditions:
                    description: Ready; Stalled while it is true; LastRunSucceeded; LastRestoreTestSucceeded; and Pruned.
                    <<: *conditions
