# An unattended soak: a runner that plays rounds for three days against a trainer of its own.
# It needs the Secret `tensorsoak`; see docs/deployment.md.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: tensorsoak-rounds
  labels: { app.kubernetes.io/name: tensorsoak }
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: { storage: 10Gi }
---
# A Job, because it ends when --repeat-for runs out. A Deployment would start it over and over.
apiVersion: batch/v1
kind: Job
metadata:
  name: tensorsoak-rounds
  labels: &labels
    app.kubernetes.io/name: tensorsoak
    app.kubernetes.io/component: runner
spec:
  # For a failure of the tool or the machine, such as a full disk or an OOM kill.
  backoffLimit: 10
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{ type: DisruptionTarget, status: "True" }]
      - action: Ignore # stopped from outside, as by `kubectl delete pod`
        onExitCodes: { operator: In, values: [143] }
      # The rounds are over, and one of them failed or was inconclusive.
      - action: FailJob
        onExitCodes: { operator: In, values: [1, 3] }
  template:
    metadata:
      labels: *labels
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 60 # to judge and save a long round
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001 # the image's user may then write to the claim
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: runner
          image: tensorsoak:0.3.0
          # A runner that is stopped exits with the outcome so far. The trap makes that 143, so
          # that the Job goes on. The loop waits for a trainer that starts later than the runner.
          command:
            - sh
            - -c
            - |
              trap 'kill $!; wait; exit 143' TERM
              ask='import httpx, sys; httpx.get(sys.argv[1], trust_env=False).raise_for_status()'
              until python -c "$ask" "$TRAINER/healthz" 2>/dev/null; do
                echo "waiting for $TRAINER" >&2
                sleep 2
              done
              tensorsoak soak "$@" --url "$TRAINER" --resume --out "/reports/$JOB_UID" &
              wait $!
            - runner
          args:
            - healthy
            - collision
            - rollover
            - hot-patch
            - model_reload
            - dropped_tensors
            - stall
            - --repeat-for=72h
            - --metrics-port=8731
          env:
            - { name: TRAINER, value: "http://tensorsoak-rounds-trainer:8731" }
            - name: TENSORSOAK_TOKEN
              valueFrom:
                secretKeyRef: { name: tensorsoak, key: token }
            # Each Job has its own folder, so a new one, with any arguments, is a new soak.
            - name: JOB_UID
              valueFrom:
                fieldRef: { fieldPath: "metadata.labels['batch.kubernetes.io/controller-uid']" }
          ports:
            - { name: metrics, containerPort: 8731 }
          resources:
            requests: { cpu: 200m, memory: 512Mi }
            limits: { cpu: "1", memory: 512Mi }
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
            - { name: reports, mountPath: /reports }
      volumes:
        - { name: tmp, emptyDir: {} }
        - { name: reports, persistentVolumeClaim: { claimName: tensorsoak-rounds } }
---
# A pod of its own, so that a round goes on where it was after the runner is evicted.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tensorsoak-rounds-trainer
  labels: &labels
    app.kubernetes.io/name: tensorsoak
    app.kubernetes.io/component: rounds-trainer
spec:
  # A command reaches one process, so the Service must never choose between two.
  replicas: 1
  strategy: { type: Recreate }
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
    spec:
      # A link to the Service would set TENSORSOAK_PORT=tcp://..., which serve reads as --port.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: trainer
          image: tensorsoak:0.3.0
          args: [serve, --policy, legacy, --memory-limit, 1GiB]
          env:
            - name: TENSORSOAK_TOKEN
              valueFrom:
                secretKeyRef: { name: tensorsoak, key: token }
          ports:
            - { name: http, containerPort: 8731 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 30
          # Not /readyz: a restart would destroy the evidence of the failure.
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          # Not /readyz either: the rounds fail this trainer on purpose, and must then reset it.
          readinessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          # Above --memory-limit, so that the run fails in order before the kernel kills it.
          resources:
            requests: { cpu: 200m, memory: 1280Mi }
            limits: { cpu: "1", memory: 1280Mi }
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
---
apiVersion: v1
kind: Service
metadata:
  name: tensorsoak-rounds-trainer
  # The ServiceMonitor of `tensorsoak dashboards --operator` selects these.
  labels:
    app.kubernetes.io/name: tensorsoak
    app.kubernetes.io/component: trainer
spec:
  # One slow probe must not cut the runner off in the middle of a round.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: tensorsoak
    app.kubernetes.io/component: rounds-trainer
  ports:
    - { name: http, port: 8731, targetPort: http }
