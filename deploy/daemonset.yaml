# Scans your serving image on every GPU node, with that node's driver and devices. docs/diff.md tells how to gather
# the reports. It passes schema validation, and has not run on a cluster.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: ixprobe
  labels: {app.kubernetes.io/name: ixprobe}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: ixprobe}
  template:
    metadata:
      labels: {app.kubernetes.io/name: ixprobe}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # runtimeClassName: nvidia  # where the vendor's runtime is not the default
      # nodeSelector: {nvidia.com/gpu.present: "true"}
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
        - {key: iluvatar.com/gpu, operator: Exists, effect: NoSchedule}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        runAsGroup: 65534
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: scan
          image: your-serving-image:with-ixprobe  # the serving image, with the bundle at /opt/ixprobe.pyz
          command: [sh, -c]
          args:
            - |
              python3 /opt/ixprobe.pyz scan --brief --no-cache -o /tmp/report.tar.gz || exit
              trap exit TERM
              sleep infinity & wait
          workingDir: /tmp
          env:
            - {name: HOME, value: /tmp}
            # The runtime shows every card by these. Asking for one as a resource would take it from your workloads.
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
            - {name: IX_VISIBLE_DEVICES, value: all}
          readinessProbe:
            exec:
              command: [test, -f, /tmp/report.tar.gz]
            periodSeconds: 15
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: scratch
          emptyDir: {sizeLimit: 2Gi}
