# The CRDs of the runs, with what they share written once: Dump defines it, and the others refer to it.
# After a change, run ./expand, which writes crds/.
#
# A kind's own options come from engine/base/option_table.h, and stand here only for what a row cannot say, such as
# the items of a list. Directly below `spec`, a field that cannot change also cannot be added or removed, until the
# run has failed: ./expand writes that rule.
#
# No spec field has a default here. The code applies them, so an object reads back as it was written.

- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: dumps.headroom.dev
  spec:
    group: headroom.dev
    scope: Namespaced
    names: {kind: Dump, plural: dumps, singular: dump, categories: [headroom]}
    versions:
      - name: v1alpha1
        served: true
        storage: true
        subresources: {status: {}}
        additionalPrinterColumns: # ./expand joins the lists in this one.
          - &firstColumns
            - {name: Phase, type: string, jsonPath: .status.phase}
            - {name: Reason, type: string, jsonPath: .status.reason}
            - {name: Progress, type: integer, jsonPath: .status.progress.percent, description: Percent done.}
            - {name: Threads, type: integer, jsonPath: .status.plan.threads}
            - {name: Attempts, type: integer, jsonPath: .status.attemptCount}
            - {name: Stage, type: string, jsonPath: .status.progress.stage}
            - {name: Rate, type: string, jsonPath: .status.progress.rate}
            - {name: ETA, type: string, jsonPath: .status.progress.eta}
            - {name: Waiting, type: string, jsonPath: .status.progress.waitingFor}
          - - {name: Size, type: string, jsonPath: .status.storedSize}
            - {name: Pruned, type: date, jsonPath: .status.prunedTime}
          - &lastColumns
            - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
            - {name: Pods, type: integer, jsonPath: .status.plan.pods, priority: 1}
            - {name: Limited By, type: string, jsonPath: .status.plan.limitedBy, priority: 1}
            - {name: Table, type: string, jsonPath: .status.failure.table, priority: 1}
            - {name: File, type: string, jsonPath: .status.failure.file, priority: 1}
            - {name: Message, type: string, jsonPath: .status.message, priority: 1}
        schema:
          openAPIV3Schema:
            description: Writes tables to files, once, within the memory of the job and of the server.
            type: object
            required: [spec]
            properties:
              spec:
                description: What to dump, where to, and how to run.
                type: object
                required: [database, to]
                properties:
                  <<: &commonSpec
                    database:
                      description: The server, how to log in, and where to find its memory limit.
                      type: object
                      required: [host, user]
                      x-kubernetes-validations:
                        - rule: self.host == oldSelf.host && self.?port.orValue(3306) == oldSelf.?port.orValue(3306)
                          message: host and port cannot change; create a new resource
                      properties:
                        host: &host
                          description: Host name or IP address. A Service's name leads to the server's pods and their memory limit.
                          type: string
                          maxLength: 253
                          x-kubernetes-validations:
                            - rule: self.matches('^[A-Za-z0-9_.-]+$') || isIP(self)
                              message: must be a host name or an IP address, without a port
                        port: &port {description: TCP port. Default 3306., type: integer, minimum: 1, maximum: 65535}
                        user: {description: Account name., type: string, minLength: 1, maxLength: 128}
                        passwordSecretRef:
                          description: The Secret in this namespace that holds the password. Without it, none is sent.
                          type: object
                          required: [name]
                          properties:
                            name: &objectName
                              description: Name of the object, which is in this namespace.
                              type: string
                              maxLength: 253
                              pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                            key: {description: Key in the Secret. Default password., type: string, maxLength: 253, pattern: "^[-._a-zA-Z0-9]+$"}
                        tls:
                          description: Encryption of the connection.
                          type: object
                          x-kubernetes-validations:
                            - rule: "!has(self.secretRef) || self.?mode.orValue('') != 'Disabled'"
                              message: secretRef has no use with mode Disabled
                          properties:
                            mode:
                              description: As the mysql client's --ssl-mode. Default VerifyCA if the Secret has a ca.crt, and otherwise Preferred.
                              type: string
                              enum: [Disabled, Preferred, Required, VerifyCA, VerifyIdentity]
                            secretRef:
                              description: A Secret with ca.crt and, for a client certificate, tls.crt and tls.key.
                              type: object
                              required: [name]
                              properties: {name: *objectName}
                        allowCleartextPassword: {description: "Send the password as it is if the server asks, as LDAP, PAM and IAM logins do.", type: boolean}
                        podSelector:
                          description: Selects the server's pods where the Service does not, as behind an unknown proxy. They are sought in the Service's namespace, or else in this one.
                          type: object
                          x-kubernetes-map-type: atomic
                          x-kubernetes-validations:
                            - rule: (has(self.matchLabels) && size(self.matchLabels) > 0) || (has(self.matchExpressions) && size(self.matchExpressions) > 0)
                              message: an empty podSelector would select every pod
                          properties:
                            matchLabels:
                              description: Labels that a pod must have.
                              <<: &stringMap {type: object, maxProperties: 64, additionalProperties: {type: string, maxLength: 4096}}
                            matchExpressions:
                              description: Requirements that a pod's labels must meet.
                              type: array
                              maxItems: 16
                              items:
                                type: object
                                required: [key, operator]
                                x-kubernetes-validations:
                                  - rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)
                                    message: In and NotIn need values; Exists and DoesNotExist take none
                                properties:
                                  key: {description: The label's key., type: string, maxLength: 317}
                                  operator: {description: The test., type: string, enum: [In, NotIn, Exists, DoesNotExist]}
                                  values: {description: Values for In and NotIn., type: array, maxItems: 64, items: {type: string, maxLength: 63}}
                        container:
                          description: The database's container in those pods. By default the only one, or the one with the port.
                          type: string
                          minLength: 1
                          maxLength: 63
                        memoryLimit:
                          description: The server's memory limit, such as 16Gi. It replaces any that is discovered.
                          <<: &quantity
                            x-kubernetes-int-or-string: true
                            maxLength: 32
                            x-kubernetes-validations:
                              - rule: "type(self) == int ? self > 0 : isQuantity(self) && quantity(self).isGreaterThan(quantity('0')) && quantity(self).isLessThan(quantity('1Pi'))"
                                message: must be a positive quantity, such as 256Mi or 500m
                    tables:
                      <<: &immutable
                        x-kubernetes-validations: [{rule: self == oldSelf, message: &frozen cannot change; create a new resource}]
                      description: Table filter rules, such as "shop.*" and "!shop.tmp_*". The last that matches decides. By default, all but the system schemas.
                      type: array
                      minItems: 1
                      maxItems: 1000
                      items: {type: string, minLength: 1, maxLength: 512}
                    resources:
                      description: Resources of the job's container. Threads and buffers are sized to fit the limits.
                      type: object
                      x-kubernetes-validations:
                        - rule: "!self.?requests.?memory.hasValue() || !self.?limits.?memory.hasValue() || quantity(string(self.requests.memory)).compareTo(quantity(string(self.limits.memory))) <= 0"
                          message: requests.memory must not exceed limits.memory
                        - rule: "!self.?requests.?cpu.hasValue() || !self.?limits.?cpu.hasValue() || quantity(string(self.requests.cpu)).compareTo(quantity(string(self.limits.cpu))) <= 0"
                          message: requests.cpu must not exceed limits.cpu
                      properties:
                        limits:
                          description: By default 256Mi of memory, and no limit on CPU.
                          <<: &resourceList
                            type: object
                            properties:
                              memory: {description: "Bytes of memory, such as 256Mi.", <<: *quantity}
                              cpu: {description: "Cores, such as 2 or 500m.", <<: *quantity}
                              ephemeral-storage: {description: Bytes of node storage. A job uses it only for its log., <<: *quantity}
                        requests:
                          description: By default the memory limit, and 100m of CPU.
                          <<: *resourceList
                    threads:
                      description: The most threads to use in each pod. Memory and CPU may allow fewer; status.plan says why.
                      type: integer
                      minimum: 1
                      maximum: 256
                    sessionVariables:
                      description: Variables to set in each SQL session.
                      <<: [*stringMap, *immutable]
                    retry:
                      description: When to give up.
                      type: object
                      properties:
                        maxAttempts: {description: "The most attempts, the first included. Default 6.", type: integer, minimum: 1, maximum: 100}
                    suspend:
                      description: While true, no attempt starts, and one that is running is stopped.
                      type: boolean
                    deadline:
                      description: How long the whole run may take, such as 6h, with its waits and all its attempts. It starts anew after a suspension or a resume. By default without end.
                      <<: &duration
                        type: string
                        maxLength: 20
                        x-kubernetes-validations:
                          - rule: self.matches('^([0-9]{1,4}d)?([0-9]{1,5}h)?([0-9]{1,6}m)?([0-9]{1,6}s)?$') && self.matches('[1-9]')
                            message: must be a duration in days and whole hours, minutes and seconds, such as 90s, 1h30m or 30d
                    stallTimeout:
                      description: How long an attempt may make no progress, other than by waiting on purpose, before it ends and is retried. By default without end.
                      <<: *duration
                    throttle:
                      description: Limits on how fast the job goes.
                      type: object
                      x-kubernetes-validations:
                        - {rule: has(self.maxReplicaLag) == has(self.replicas), message: maxReplicaLag and replicas go together; give both or neither}
                      properties:
                        bytesPerSecond: {description: "The most data to move in a second, before compression, such as 20Mi.", <<: *quantity}
                        maxReplicaLag: {description: "The job waits while a replica is further behind than this, such as 30s.", <<: *duration}
                        replicas:
                          description: The replicas to watch. They are reached with the account and TLS settings of database.
                          type: array
                          minItems: 1
                          maxItems: 32
                          items:
                            type: object
                            required: [host]
                            properties:
                              host: {<<: *host, description: Host name or IP address.}
                              port: {<<: *port, description: TCP port. By default that of database.}
                    pod:
                      description: Settings of the job's pod. A change applies from the next pod on.
                      type: object
                      properties:
                        image: {description: "The job's image, in place of the operator's own.", type: string, maxLength: 512, pattern: '^\S+$'}
                        imagePullPolicy: {description: When to pull the image. By default as for the operator., type: string, enum: [Always, IfNotPresent, Never]}
                        imagePullSecrets:
                          description: Secrets to pull the image with.
                          type: array
                          maxItems: 16
                          items: {type: object, required: [name], properties: {name: *objectName}}
                        serviceAccountName: {<<: *objectName, description: The pod's service account. Its API token is not mounted.}
                        priorityClassName: {<<: *objectName, description: The pod's PriorityClass.}
                        runtimeClassName: {<<: *objectName, description: The pod's RuntimeClass.}
                        schedulerName: {<<: *objectName, description: The scheduler that places the pod.}
                        env:
                          description: Variables for the job, such as https_proxy. Anyone who may read the resource sees a value, so take a secret from secretKeyRef.
                          type: array
                          maxItems: 64
                          items:
                            type: object
                            required: [name]
                            x-kubernetes-validations:
                              - {rule: has(self.value) != has(self.valueFrom), message: must have either value or valueFrom}
                              - {rule: "!(self.name in ['MYSQL_PWD', 'JOB_COMPLETION_INDEX'])", message: the operator sets this variable; a password comes from database.passwordSecretRef}
                            properties:
                              name: {description: The variable's name., type: string, maxLength: 253, pattern: "^[A-Za-z_][A-Za-z0-9_]*$"}
                              value: {description: Its value. $(NAME) stands for an earlier variable of this list., type: string, maxLength: 4096}
                              valueFrom:
                                description: Where its value is kept.
                                type: object
                                x-kubernetes-validations:
                                  - {rule: has(self.secretKeyRef) != has(self.configMapKeyRef), message: must have either secretKeyRef or configMapKeyRef}
                                properties:
                                  secretKeyRef: &keyRef
                                    description: A key of a Secret.
                                    type: object
                                    required: [name, key]
                                    properties:
                                      name: *objectName
                                      key: {description: The key., type: string, maxLength: 253, pattern: "^[-._a-zA-Z0-9]+$"}
                                  configMapKeyRef: {<<: *keyRef, description: A key of a ConfigMap.}
                        labels: {description: Labels to add to the pod., <<: *stringMap}
                        annotations: {description: Annotations to add to the pod., <<: *stringMap}
                        nodeSelector: {description: Labels that the pod's node must have., <<: *stringMap}
                        affinity: &asInAPod
                          description: As in a pod's spec. It is checked when the Job is created.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        topologySpreadConstraints: {description: As in a pod's spec., type: array, maxItems: 16, items: *asInAPod}
                        tolerations:
                          description: Taints that the pod tolerates.
                          type: array
                          maxItems: 64
                          items:
                            type: object
                            properties:
                              key: {description: The taint's key. Empty matches all., type: string, maxLength: 317}
                              operator: {description: Default Equal., type: string, enum: [Equal, Exists]}
                              value: {description: The taint's value., type: string, maxLength: 63}
                              effect: {description: The taint's effect. By default any., type: string, enum: [NoSchedule, PreferNoSchedule, NoExecute]}
                              tolerationSeconds: {description: How long the pod stays on a node with a NoExecute taint., type: integer}
                        securityContext:
                          description: Whom the job runs as, and how it is confined. By default the pod meets the restricted Pod Security Standard.
                          type: object
                          properties:
                            runAsUser: {description: "User ID. By default the image's, 65532.", type: integer, minimum: 1, maximum: 2147483647}
                            runAsGroup: {description: Group ID. By default the image's., <<: &groupID {type: integer, minimum: 0, maximum: 2147483647}}
                            fsGroup: {description: The group that the volume is made writable for. Default 65532., <<: *groupID}
                            supplementalGroups: {description: Further group IDs., type: array, maxItems: 64, items: *groupID}
                            runAsNonRoot: {description: Always true., type: boolean, enum: [true]}
                            fsGroupChangePolicy: {description: When the volume's files are given to fsGroup. Default OnRootMismatch., type: string, enum: [OnRootMismatch, Always]}
                            seccompProfile: {<<: *asInAPod, description: As in a pod's spec. Default RuntimeDefault.}
                            seLinuxOptions: *asInAPod
                            appArmorProfile: *asInAPod
                  parallelism: &parallelism
                    description: The most pods to spread the work over. The server may have room for fewer; status.plan says why. A change applies from the next attempt. Default 1.
                    type: integer
                    minimum: 1
                    maximum: 256
                  to: &to
                    description: Where to write the dump.
                    type: object
                    x-kubernetes-validations:
                      - {rule: has(self.volume) != has(self.s3), message: must have either volume or s3}
                      - {rule: has(self.s3) == has(oldSelf.s3), message: *frozen}
                    properties: &storage
                      volume:
                        <<: *immutable
                        description: A folder on a PersistentVolumeClaim.
                        type: object
                        required: [claimName]
                        properties:
                          claimName: *objectName
                          path:
                            description: The folder, or the file to import, relative to the volume's root. By default the root.
                            type: string
                            maxLength: 1024
                            x-kubernetes-validations:
                              - rule: "!self.matches('^/|(^|/)[.][.](/|$)')"
                                message: must be a relative path without ".."
                      s3:
                        description: A prefix in a bucket of S3 or of a store like it. An Import can also name one object.
                        type: object
                        required: [bucket]
                        x-kubernetes-validations:
                          - {rule: has(self.prefix) == has(oldSelf.prefix), fieldPath: .prefix, message: *frozen}
                          - {rule: has(self.endpoint) == has(oldSelf.endpoint), fieldPath: .endpoint, message: *frozen}
                          - {rule: has(self.storageClass) == has(oldSelf.storageClass), fieldPath: .storageClass, message: *frozen}
                          - {rule: has(self.sse) == has(oldSelf.sse), fieldPath: .sse, message: *frozen}
                          - {rule: has(self.sseKMSKeyID) == has(oldSelf.sseKMSKeyID), fieldPath: .sseKMSKeyID, message: *frozen}
                          - {rule: has(self.acl) == has(oldSelf.acl), fieldPath: .acl, message: *frozen}
                          - {rule: "!has(self.sseKMSKeyID) || self.?sse.orValue('') != 'AES256'", message: "sseKMSKeyID has no use with AES256; use aws:kms"}
                          - {rule: "!has(self.externalID) || has(self.roleARN)", message: externalID needs a roleARN}
                          - {rule: "!has(self.secretRef) || !self.?instanceRole.orValue(false)", message: the keys come from secretRef or from instanceRole; remove one}
                          - {rule: "!has(self.caSecretRef) || !self.?endpoint.orValue('').startsWith('http:')", message: caSecretRef needs an https endpoint}
                        properties:
                          bucket:
                            description: The bucket's name. It must exist.
                            type: string
                            maxLength: 255
                            x-kubernetes-validations:
                              - {rule: self == oldSelf, message: *frozen}
                              - rule: self.matches('^[A-Za-z0-9][A-Za-z0-9._-]*$')
                                message: must be only a bucket's name, with the rest in prefix
                          prefix:
                            description: The dump's folder in the bucket, or the key of an SQL or CSV file to import. By default the bucket's root.
                            type: string
                            maxLength: 1024
                            x-kubernetes-validations:
                              - {rule: self == oldSelf, message: *frozen}
                              - rule: "!self.matches('(^|/)[.][.]?(/|$)')"
                                message: cannot have "." or ".." as a part
                          endpoint:
                            description: The store's URL, such as http://minio:9000. By default AWS.
                            type: string
                            maxLength: 300
                            x-kubernetes-validations:
                              - {rule: self == oldSelf, message: *frozen}
                              - rule: self.matches('^https?://([A-Za-z0-9_.-]+|[[][0-9a-fA-F:.]+[]])(:[0-9]{1,5})?/?$')
                                message: must be http:// or https://, a host and at most a port
                          region: {description: The bucket's region. By default the store is asked., type: string, pattern: "^[A-Za-z0-9_-]{1,64}$"}
                          forcePathStyle: {description: "Whether the bucket goes in the path, and not in the host name. By default true with an endpoint.", type: boolean}
                          secretRef:
                            description: A Secret with AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and perhaps AWS_SESSION_TOKEN. Without it, the role of pod.serviceAccountName is used.
                            <<: &secretRef {type: object, required: [name], properties: {name: *objectName}}
                          caSecretRef: {description: A Secret whose ca.crt signed the endpoint's certificate. By default the public authorities are trusted., <<: *secretRef}
                          instanceRole: {description: Take the keys from the node's EC2 instance metadata service. It is never asked otherwise., type: boolean}
                          roleARN: {description: A role to assume with the keys., type: string, minLength: 20, maxLength: 2048}
                          externalID: {description: The external ID that the role asks for., type: string, minLength: 2, maxLength: 1224}
                          storageClass: {<<: *immutable, description: "The storage class of a Dump's files, such as STANDARD_IA. By default the bucket's.", type: string, minLength: 1, maxLength: 64}
                          sse: {<<: *immutable, description: Server-side encryption of a Dump's files. By default the bucket's., type: string, enum: [AES256, "aws:kms", "aws:kms:dsse"]}
                          sseKMSKeyID: {<<: *immutable, description: "The KMS key to encrypt with. It implies aws:kms.", type: string, minLength: 1, maxLength: 2048}
                          acl: {<<: *immutable, description: "A canned ACL for a Dump's files, such as bucket-owner-full-control.", type: string, minLength: 1, maxLength: 64}
                  snapshot:
                    pattern: '^([0-9]{1,19}|[0-9]{4}-[0-9]{2}-[0-9]{2}[ T][0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{1,3})?Z?)$'
                  where:
                    maxItems: 64
                    items:
                      type: object
                      required: [tables, condition]
                      properties:
                        tables: {description: 'One table filter rule, such as "shop.orders".', type: string, minLength: 1, maxLength: 512}
                        condition: {description: 'An SQL expression, such as "id > 9". The table''s alias is t.', type: string, minLength: 1, maxLength: 4096}
                  omit: {maxItems: 32}
                  mask:
                    required: [rules]
                    properties:
                      keySecretRef:
                        description: The Secret with the masks' key, of at least 16 bytes. Keep, Null and Constant need none.
                        type: object
                        required: [name]
                        properties:
                          name: *objectName
                          key: {description: Key in the Secret. Default key., type: string, maxLength: 253, pattern: "^[-._a-zA-Z0-9]+$"}
                      rules:
                        minItems: 1
                        maxItems: 4096
                        items:
                          type: object
                          required: [tables, columns, as]
                          properties:
                            tables: {description: 'One table filter rule, such as "shop.customers".', type: string, minLength: 1, maxLength: 512}
                            columns: {description: 'Names of columns, which may hold * and ?.', type: array, minItems: 1, maxItems: 4096, items: {type: string, minLength: 1, maxLength: 256}}
                            # Without quotes, YAML takes the word Null for no value.
                            as: {description: The mask., type: string, nullable: true, enum: [Keep, "Null", Constant, Hash, Email, Name, Digits, DateShift, Refuse, null]}
                            value: {description: "The value of a Constant, in quotes.", type: string, maxLength: 4096}
                            meetsChecks: {description: Vouches that no result fails a CHECK or falls outside the partitions., type: boolean}
                  references:
                    maxItems: 256
                    items:
                      type: object
                      required: [from, to]
                      properties:
                        from: {description: "The child's columns, such as shop.orders(customer).", type: string, minLength: 1, maxLength: 1024}
                        to: {description: "The parent's, such as shop.customers(id), or none.", type: string, minLength: 1, maxLength: 1024}
                  encrypt: &encrypt
                    required: [recipients]
                    properties:
                      recipients:
                        minItems: 1
                        maxItems: 32
                        items: {type: string, maxLength: 62, pattern: "^age1[02-9ac-hj-np-z]{58}$"}
                  runID: &runID
                    <<: *immutable
                    description: With the namespace and name, identifies the run. A recreated resource with the same three resumes the run, or finds it done.
                    type: string
                    minLength: 1
                    maxLength: 128
              status: &status
                description: What the operator has observed and decided. More values may be added to any list of values here.
                type: object
                default: {observedGeneration: -1}
                properties:
                  observedGeneration: &observedGeneration {description: The generation that this status describes; -1 before the operator has seen the resource., type: integer}
                  phase: {description: "Pending, Queued, Running, Retrying, Suspended, Succeeded or Failed.", type: string}
                  reason: &reason {description: "Why, in one CamelCase word.", type: string}
                  message: &message {description: "Why, in a sentence, with the fix where there is one.", type: string}
                  startTime: {description: When the first attempt started., <<: &time {type: string, format: date-time}}
                  completionTime: {description: When the resource succeeded or failed., <<: *time}
                  activeSince: {description: "When the operator took the run up, or again after a suspension or a resume. The deadline counts from then.", <<: *time}
                  failure:
                    description: Where the last attempt failed, as far as that is known, and what to do.
                    type: object
                    properties:
                      table: {description: Database and table., type: string}
                      file: {description: The file that was being read or written., type: string}
                      hint: {description: What to do about it., type: string}
                  lastResume: {description: The value of the annotation headroom.dev/resume that was last seen. Another resumes a failed run., type: string}
                  resumedAfter: {description: How many attempts there were at the last resume. They no longer count towards retry.maxAttempts., type: integer}
                  source:
                    description: The dump that dumpRef or latest led to, as a volume or s3 block. Every attempt reads this one.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  resolver: &helperJob
                    description: The latest Job that looks for the latest dump.
                    type: object
                    properties:
                      job: {description: The Job's name. Absent if the operator has given it up., type: string}
                      jobUID: {description: "The Job's UID, once it exists.", type: string}
                      number: {description: "How many such Jobs there have been, this one included.", type: integer}
                      generation: {description: The generation of the spec that the Job was made from., type: integer}
                      earlierFailures: {description: How many failed in a row before it., type: integer}
                      startTime: {description: When the operator started it., <<: *time}
                      endTime: {description: When the operator saw it end., <<: *time}
                      outcome: {description: As that of an attempt. Absent until it has ended., type: string}
                      reason: *reason
                      message: *message
                      notes: {description: What the Job reported., type: array, items: {type: string}}
                  server:
                    description: The server, as last discovered.
                    type: object
                    properties:
                      id: {description: Host and port. Resources with the same id or a common pod take turns., type: string}
                      pods: {description: "Its pods, as namespace/name.", <<: &strings {type: array, items: {type: string}}}
                      memoryLimit: {description: The memory limit that plans are made for. Absent if unknown., type: string}
                  queueTime: {description: The resource's place in the server's queue. The earliest goes first., <<: *time}
                  gaveWay:
                    description: What kept the pod from starting when the resource let others go first.
                    type: object
                    properties: {reason: *reason, message: *message}
                  plan: &plan
                    description: Threads and sizes of each pod. The running job may lower the operator's plan, and then this shows the job's.
                    type: object
                    properties:
                      pods: {description: "With a parallelism above 1, the pods that share the work.", type: integer}
                      podsLimitedBy: {description: "What decided the pods: Parallelism, ServerMemory, ServerMemoryUnknown, ServerConnections or EarlierAttempt.", type: string}
                      serverInstances: {description: "The TiDB instances that the pods' sessions reach, if several.", type: integer}
                      threads: {description: "Workers, each with one SQL session.", type: integer}
                      bufferSize: {description: "The longest statement, and the widest row that moves in one piece.", type: string}
                      batchSize: {description: The data of one dump chunk or one import transaction., type: string}
                      sessionQuota: {description: The memory that the server lets each session use., type: string}
                      serverRoom: {description: The server memory that all running statements of a pod together may reserve., type: string}
                      limitedBy: {description: "What decided the threads: Default, Threads, JobCPU, JobMemory, ServerMemory, ServerMemoryUnknown, ServerConnections, EarlierAttempt or Consistency.", type: string}
                      explanation: {description: The same in plain words., type: string}
                      sessionSettings:
                        description: The variables that each session was given to suit the plan, as the server read them back.
                        type: object
                        additionalProperties: {type: string}
                  planInheritedFrom: {description: The resource whose OOM kill of this server caps the plan., type: string}
                  progress:
                    description: "How far the latest attempt has come, over all its pods."
                    type: object
                    properties:
                      stage: {description: "Connecting, Preparing, Dumping, Creating, Loading, Indexing, Verifying, Analyzing, Replaying, Swapping, Checking, Archiving, Finishing or Done.", type: string}
                      percent: {description: From 0 to 100., type: integer}
                      tablesDone: {description: Tables finished., type: integer}
                      tablesTotal: {description: Tables selected., type: integer}
                      rows: {description: Rows so far., type: integer}
                      bytes: {description: "Bytes so far, before compression.", type: integer}
                      bytesPerSecond: {description: The recent rate., type: integer}
                      etaSeconds: {description: Estimated time left., type: integer}
                      rate: {description: "While it runs, bytesPerSecond for people.", type: string}
                      eta: {description: "While it runs, etaSeconds for people.", type: string}
                      activeThreads: {description: Workers that are not parked to spare the server., type: integer}
                      waitingFor: {description: "What holds the job back, if anything: ServerMemory, WideRowLane, Lock, Statement, Throttle, ReplicaLag, Window or Retry.", type: string}
                      waitingDetail: {description: "More about that, such as which replica is how far behind.", type: string}
                      admittedBytes: {description: The server memory that the running statements are charged., type: integer}
                      historyListGrowth: {description: "By how many transactions InnoDB's history list has grown since a Dump's snapshot began. Absent where that cannot be read.", type: integer}
                  window:
                    description: What a BinlogArchive and its dumps can restore. Times are by the server's clock.
                    type: object
                    properties:
                      start: {description: When the oldest dump that leads to the archive's end was taken. Absent if none is known., type: string}
                      end: {description: The archive has every commit up to then., type: string}
                      problem: {description: "Why no dump leads there, such as a gap.", type: string}
                      dumpsWithoutPosition: {description: "Up to ten dumps that no log can go on from, and why.", <<: *strings}
                  progressTime: {description: When the progress last changed., <<: *time}
                  attemptCount: {description: The length of attempts., type: integer}
                  attempts:
                    description: One entry for each attempt, oldest first.
                    type: array
                    items:
                      type: object
                      properties:
                        job: {description: "The Job's name. Where the attempt is spread, that of its latest step.", type: string}
                        step: {description: "Where the attempt is spread, the step that it has reached: Prepare, Shard or Finish.", type: string}
                        deal: {description: "While an Analyze's shards run, which of them has each of the largest tables.", type: string}
                        jobUID: {description: "The Job's UID, once it exists.", type: string}
                        generation: {description: The generation of the spec that the Job was made from., type: integer}
                        threads: {description: The threads of its plan., type: integer}
                        plan: *plan
                        serverMemoryUse: {description: "What the fullest of the server's containers used just before the attempt, by metrics.k8s.io. Absent if unknown.", type: string}
                        startTime: {description: When the operator started the attempt., <<: *time}
                        endTime: {description: When the operator saw it end., <<: *time}
                        ran: {description: Whether its container has started., type: boolean}
                        stop: {description: "Why the operator stopped it: Suspended, SpecChanged, GaveWay, DeadlineExceeded, WindowClosed or Deleted. Such an attempt does not count towards retry.maxAttempts.", type: string}
                        serverKillSeen: {description: "Whether the server's pods showed its OOM kill. Otherwise the job reported it.", type: boolean}
                        serverSharedWith: {description: "The resource of another namespace that still held the server, so that this attempt has one thread.", type: string}
                        earlierServerKills: {description: The server's kills and restarts before the attempt (by container ID)., <<: *strings}
                        outcome: {description: "Succeeded, JobOOMKilled, ServerOOMKilled, ServerLost, Disrupted or Failed. Absent until it has ended.", type: string}
                        reason: *reason
                        message: *message
                  notes: {description: "What the job wants its user to know, such as objects that it left out.", <<: *strings}
                  tables:
                    description: What became of each table's statistics, how its rows differ, or what a dry run would do. Those that need attention come first, and a long list is cut.
                    type: array
                    items:
                      type: object
                      properties:
                        table: {description: Database and table., type: string}
                        result: {description: "Analyzed, Fresh, OutOfTime, Failed, Differs, Loaded or Swapped. In a dry run WouldReplace, WouldSwap, WouldTruncate, WouldDrop, WouldCreate, WouldLoad or WouldKeep.", type: string}
                        detail: {description: What was done or went wrong., type: string}
                  snapshot:
                    description: The moment that a finished dump holds, from which replication can go on.
                    type: object
                    properties:
                      consistency: {description: "The method that was used: flush, lock, snapshot or none.", type: string}
                      binlogFile: {description: The binary log's file., type: string}
                      binlogPosition: {description: The position in that file., type: string}
                      gtidSet: {description: The transactions that the dump holds. A set of over 1 KiB is only in the manifest., type: string}
                      timestamp: {description: "On TiDB, the snapshot's TSO.", type: string}
                  omissions:
                    description: What the dump lacks of what it was asked for. A long list is cut; the manifest has all.
                    type: array
                    items:
                      type: object
                      properties:
                        kind: {description: "What it is, such as table or view.", type: string}
                        name: {description: Its name., type: string}
                        why: {description: Why it is missing., type: string}
                  storedBytes: &storedBytes {description: The size of a finished dump's files., type: integer}
                  storedSize: &storedSize {description: storedBytes for people., type: string}
                  prunedTime: {description: When a Dump's Schedule found its folder gone., <<: *time}
                  proof:
                    description: What a RestoreTest has proven. Absent unless it restored and compared all of its dump.
                    type: object
                    properties: &proof
                      dumpTime: {description: When the dump was taken., type: string}
                      restoreSeconds: {description: "How long it took to load, without the comparison and the checks.", type: integer}
                      restoreDuration: {description: restoreSeconds for people., type: string}
                  scratch: {description: "A RestoreTest's scratch databases after its last attempt: MayExist, Dropped, or Left if the operator gave up.", type: string}
                  cleanUp: {<<: *helperJob, description: The latest Job that drops a RestoreTest's scratch databases.}
                  cleanUpSince: {description: Since when the operator has been trying to drop them., <<: *time}
                  conditions: &conditions
                    description: Ready; Reconciling and Stalled while they are true; and ServerMemoryKnown.
                    type: array
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys: [type]
                    items:
                      type: object
                      required: [type, status, reason, message, lastTransitionTime]
                      properties:
                        type: {description: The condition's name., type: string}
                        status: {description: Whether it holds., type: string, enum: ["True", "False", Unknown]}
                        reason: *reason
                        message: *message
                        observedGeneration: {description: The generation that it describes., type: integer}
                        lastTransitionTime: {description: When its status last changed., <<: *time}

- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: imports.headroom.dev
  spec:
    group: headroom.dev
    scope: Namespaced
    names: {kind: Import, plural: imports, singular: import, categories: [headroom]}
    versions:
      - name: v1alpha1
        served: true
        storage: true
        subresources: {status: {}}
        additionalPrinterColumns: [*firstColumns, *lastColumns]
        schema:
          openAPIV3Schema:
            description: Loads a dump, each row exactly once, within the memory of the job and of the server.
            type: object
            required: [spec]
            properties:
              spec:
                description: What to load, where to, and how to run.
                type: object
                required: [database, from]
                x-kubernetes-validations:
                  - {rule: "self.?verify.orValue('') != 'Rows' || self.?ifExists.orValue('') != 'Append'", fieldPath: .verify, message: Rows cannot tell appended rows from those that were there; use Counts}
                  - {rule: "self.?content.orValue('') != 'Data' || !(self.?ifExists.orValue('') in ['Replace', 'Swap'])", fieldPath: .ifExists, message: an import of data alone cannot replace tables; use Truncate}
                  - {rule: "!self.?keepOld.orValue(false) || self.?ifExists.orValue('') == 'Swap'", fieldPath: .keepOld, message: needs ifExists Swap}
                  - {rule: "self.?ifDuplicate.orValue('Fail') == 'Fail' || self.?ifExists.orValue('') == 'Append'", fieldPath: .ifDuplicate, message: needs ifExists Append}
                  - {rule: "self.?content.orValue('') != 'Schema' || self.?ifExists.orValue('') != 'Truncate'", fieldPath: .ifExists, message: an import of the schema alone has no rows to put into truncated tables}
                  - rule: "!self.?from.?latest.orValue(false) || self.?ifExists.orValue('') != 'Append' || self.?content.orValue('') == 'Schema' || self.?ifDuplicate.orValue('Fail') != 'Fail'"
                    fieldPath: .ifExists
                    message: with from.latest, a recreated Import or a Schedule's next run would append the rows again; name the dump, or use Replace or Truncate
                properties:
                  <<: *commonSpec
                  parallelism: *parallelism
                  from:
                    description: Where to read the dump, or the SQL or CSV file.
                    type: object
                    x-kubernetes-validations:
                      - &oneSource {rule: "[has(self.volume), has(self.s3), has(self.dumpRef)].exists_one(given, given)", message: must have either volume or s3 or dumpRef}
                      - &latestOrNamed {rule: "!has(self.dumpRef) || !self.?latest.orValue(false)", message: "latest needs the volume or s3 to look in, not a dumpRef"}
                      - &sameSource {rule: has(self.s3) == has(oldSelf.s3) && has(self.dumpRef) == has(oldSelf.dumpRef), message: *frozen}
                      - {rule: "self.?latest.orValue(false) == oldSelf.?latest.orValue(false)", fieldPath: .latest, message: *frozen}
                    properties:
                      <<: *storage
                      dumpRef: &dumpRef
                        <<: [*secretRef, *immutable]
                        description: A Dump in this namespace. The run waits until it has succeeded or is Partial, and reads what it wrote.
                      latest: {description: Read the newest complete dump below the path or prefix. status.source pins it., type: boolean}
                  decrypt: &decrypt
                    description: How to open an encrypted dump.
                    type: object
                    required: [secretRef]
                    properties:
                      secretRef: {description: "A Secret whose keys are all files of age identities, as age-keygen writes them.", <<: *secretRef}
                  rename:
                    maxItems: 256
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys: [from]
                    items:
                      type: object
                      required: [from, to]
                      properties:
                        from: {description: A database or database.table in the dump. Backticks quote a name with a dot., type: string, minLength: 1, maxLength: 300}
                        to: {description: "Its name on the server, in the same form.", type: string, minLength: 1, maxLength: 300}
                  collations: &collations
                    maxItems: 64
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys: [from]
                    items:
                      type: object
                      required: [from, to]
                      properties:
                        from: {description: A collation in the dump., type: string, minLength: 1, maxLength: 64}
                        to: {description: One of the same character set that the server has., type: string, minLength: 1, maxLength: 64}
                  pointInTime:
                    x-kubernetes-validations:
                      - {rule: has(self.until) != has(self.before), message: must have either until or before}
                      - {rule: has(self.logs) || !has(self.before), message: before needs logs}
                    properties:
                      logs: &companion
                        description: Where a BinlogArchive writes.
                        type: object
                        x-kubernetes-validations:
                          - {rule: has(self.volume) != has(self.s3), message: must have either volume or s3}
                        properties: *storage
                  csv:
                    required: [table]
                    properties:
                      columns: {maxItems: 4096, items: {type: string, minLength: 1, maxLength: 64}}
                  runID: *runID
              status: *status

- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: analyzes.headroom.dev
  spec:
    group: headroom.dev
    scope: Namespaced
    names: {kind: Analyze, plural: analyzes, singular: analyze, categories: [headroom]}
    versions:
      - name: v1alpha1
        served: true
        storage: true
        subresources: {status: {}}
        additionalPrinterColumns: [*firstColumns, *lastColumns]
        schema:
          openAPIV3Schema:
            description: Refreshes the optimizer's statistics, once, within the memory of the server.
            type: object
            required: [spec]
            properties:
              spec:
                description: What to analyze, and how to run.
                type: object
                required: [database]
                properties:
                  <<: *commonSpec
                  parallelism: *parallelism
                  window:
                    required: [start, end]
                    x-kubernetes-validations:
                      - {rule: self.start != self.end, message: start and end must differ; leave window out to allow the whole day}
                    properties:
                      start: {description: 'When it opens, such as "01:00".', <<: &timeOfDay {type: string, maxLength: 5, pattern: "^([01][0-9]|2[0-3]):[0-5][0-9]$"}}
                      end: {description: When it closes., <<: *timeOfDay}
                      timeZone: {description: "Such as Europe/Berlin. Default UTC.", <<: &timeZone {type: string, maxLength: 64, pattern: "^[A-Za-z][-+_A-Za-z0-9]*(/[-+_A-Za-z0-9]+)*$"}}
              status: *status

- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: restoretests.headroom.dev
  spec:
    group: headroom.dev
    scope: Namespaced
    names: {kind: RestoreTest, plural: restoretests, singular: restoretest, categories: [headroom]}
    versions:
      - name: v1alpha1
        served: true
        storage: true
        subresources: {status: {}}
        additionalPrinterColumns:
          - *firstColumns
          - - {name: Proven Dump, type: string, jsonPath: .status.proof.dumpTime}
            - {name: Restore, type: string, jsonPath: .status.proof.restoreDuration}
            - {name: Scratch, type: string, jsonPath: .status.scratch, priority: 1}
          - *lastColumns
        schema:
          openAPIV3Schema:
            description: Restores a dump into scratch databases, compares and checks them, and drops them again.
            type: object
            required: [spec]
            properties:
              spec:
                description: Which dump to test, on which server, and how to run.
                type: object
                required: [database, from]
                properties:
                  <<: *commonSpec
                  from:
                    description: Where to read the dump.
                    type: object
                    x-kubernetes-validations:
                      - *oneSource
                      - *latestOrNamed
                      - *sameSource
                      - {rule: "has(self.dumpRef) || self.?latest.orValue(true) == oldSelf.?latest.orValue(true)", fieldPath: .latest, message: *frozen}
                    properties:
                      <<: *storage
                      dumpRef: *dumpRef
                      latest: {description: "Test the newest complete dump at or below the path or prefix. status.source pins it. Default true, unless there is a dumpRef.", type: boolean}
                  decrypt: *decrypt
                  checks: {maxItems: 64, items: {type: string, minLength: 1, maxLength: 4096}}
                  collations: *collations
              status: *status

- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: binlogarchives.headroom.dev
  spec:
    group: headroom.dev
    scope: Namespaced
    names: {kind: BinlogArchive, plural: binlogarchives, singular: binlogarchive, categories: [headroom]}
    versions:
      - name: v1alpha1
        served: true
        storage: true
        subresources: {status: {}}
        additionalPrinterColumns:
          - - {name: Phase, type: string, jsonPath: .status.phase}
            - {name: Reason, type: string, jsonPath: .status.reason}
            - {name: From, type: string, jsonPath: .status.window.start}
            - {name: Until, type: string, jsonPath: .status.window.end}
            - {name: Waiting, type: string, jsonPath: .status.progress.waitingFor}
            - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
            - {name: Problem, type: string, jsonPath: .status.window.problem, priority: 1}
            - {name: Message, type: string, jsonPath: .status.message, priority: 1}
        schema:
          openAPIV3Schema:
            description: Copies the binary log of MySQL or MariaDB as it is written, so that any moment after a dump can be restored.
            type: object
            required: [spec]
            properties:
              spec:
                description: Whose log to copy, where to, and how to run. A change restarts the pod.
                type: object
                required: [database, to]
                x-kubernetes-validations:
                  - {rule: "!self.?prune.orValue(false) || has(self.dumps)", fieldPath: .prune, message: needs dumps}
                properties:
                  <<: *commonSpec
                  to: {<<: *to, description: "The archive's folder, which holds nothing else."}
                  dumps: {<<: *companion, description: "Where the server's dumps are, as in their Schedule's to. status.window starts at the oldest."}
                  encrypt: *encrypt
              status: *status
