# One pod a scenario. Each starts its own service on loopback, and logs its result as JSON.
apiVersion: batch/v1
kind: Job
metadata:
  name: tensorsoak-soak
  labels: &labels
    app.kubernetes.io/name: tensorsoak
    app.kubernetes.io/component: soak
spec:
  completionMode: Indexed
  completions: 12 # one for each of the args below
  parallelism: 4
  # A soak that went wrong is a result: it is not tried again, and the others go on.
  backoffLimitPerIndex: 0
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{ type: DisruptionTarget, status: "True" }]
  template:
    metadata:
      labels: *labels
    spec:
      restartPolicy: Never
      # A link to the Service would set TENSORSOAK_PORT=tcp://..., which serve reads as --port.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: *labels
      containers:
        - name: soak
          image: tensorsoak:0.1.0
          command:
            - sh
            - -c
            - shift "$JOB_COMPLETION_INDEX" && exec tensorsoak soak "$1" --json --out "/reports/$1"
            - soak
          args:
            - healthy
            - rollover
            - collision
            - hot-patch
            - cliff
            - natural-rollover
            - model_reload
            - string_overrun
            - function_cache
            - dropped_tensors
            - ownerless_handles
            - stall
          # Room for a service at the default --memory-limit, and for the runner beside it.
          resources:
            requests: { cpu: 500m, memory: 1536Mi }
            limits: { cpu: "2", memory: 1536Mi }
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
            - { name: reports, mountPath: /reports }
      volumes:
        - { name: tmp, emptyDir: {} }
        - { name: reports, emptyDir: {} }
