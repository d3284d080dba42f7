# One pod a scenario. Each starts its own service on loopback, and logs its result as JSON.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: tensorsoak-soak
  labels: { app.kubernetes.io/name: tensorsoak }
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: { storage: 5Gi }
---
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
  # For a failure of the tool or the machine, such as a full disk or an OOM kill.
  backoffLimitPerIndex: 3
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{ type: DisruptionTarget, status: "True" }]
      - action: Ignore # stopped from outside, as by `kubectl delete pod`
        onExitCodes: { operator: In, values: [143] }
      # A soak that failed or was inconclusive is a result. The other indexes go on.
      - action: FailIndex
        onExitCodes: { operator: In, values: [1, 3] }
  template:
    metadata:
      labels: *labels
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 60 # to judge and save a long run
      # A link to the Service would set TENSORSOAK_PORT=tcp://..., which serve reads as --port.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001 # the image's user may then write to the claim
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      # Only one node can mount a ReadWriteOnce claim. With ReadWriteMany, remove this.
      affinity:
        podAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: *labels
      containers:
        - name: soak
          image: tensorsoak:0.3.0
          # A runner that is stopped exits with the outcome so far, which may even be 0.
          # The trap makes that 143, so that half a run never counts as the index's result.
          command:
            - sh
            - -c
            - |
              trap 'kill $!; wait; exit 143' TERM
              shift "$JOB_COMPLETION_INDEX"
              tensorsoak soak "$1" --json --resume --out "/reports/$JOB_UID/$1" &
              wait $!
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
          env:
            # Each Job has its own folder, or a new one would report its predecessor's results.
            - name: JOB_UID
              valueFrom:
                fieldRef: { fieldPath: "metadata.labels['batch.kubernetes.io/controller-uid']" }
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
        - { name: reports, persistentVolumeClaim: { claimName: tensorsoak-soak } }
