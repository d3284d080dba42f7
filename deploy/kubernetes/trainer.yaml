# One long-running trainer. It needs the Secret `tensorsoak`; see docs/deployment.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tensorsoak
  labels: &labels
    app.kubernetes.io/name: tensorsoak
    app.kubernetes.io/component: trainer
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
          readinessProbe:
            httpGet: { path: /readyz, port: http }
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
  name: tensorsoak
  # The ServiceMonitor of `tensorsoak dashboards --operator` selects these.
  labels: &labels
    app.kubernetes.io/name: tensorsoak
    app.kubernetes.io/component: trainer
spec:
  # A failed trainer is not ready, and must still be reached, to inspect it and to reset it.
  publishNotReadyAddresses: true
  selector: *labels
  ports:
    - { name: http, port: 8731, targetPort: http }
