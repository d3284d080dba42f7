# A pod to copy reports from, for use after a Job has ended; see docs/deployment.md.
apiVersion: v1
kind: Pod
metadata:
  name: tensorsoak-reports
  labels: { app.kubernetes.io/name: tensorsoak }
spec:
  restartPolicy: Never
  terminationGracePeriodSeconds: 1
  enableServiceLinks: false
  automountServiceAccountToken: false
  securityContext:
    runAsNonRoot: true
    seccompProfile: { type: RuntimeDefault }
  containers:
    - name: reports
      image: tensorsoak:0.3.0
      command: [sleep, "3600"]
      resources:
        limits: { cpu: 200m, memory: 64Mi }
      securityContext:
        readOnlyRootFilesystem: true
        allowPrivilegeEscalation: false
        capabilities: { drop: [ALL] }
      volumeMounts:
        - { name: reports, mountPath: /reports, readOnly: true }
  volumes:
    - name: reports
      persistentVolumeClaim: { claimName: tensorsoak-soak } # or tensorsoak-rounds
