# One tracer on each NPU node. Set the image and the node selector; see docs/clusters.md.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: msleaks-bpf
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: msleaks-bpf}
  template:
    metadata:
      labels: {app.kubernetes.io/name: msleaks-bpf}
    spec:
      nodeSelector: {accelerator: huawei-Ascend910}
      tolerations:
        - {operator: Exists, effect: NoSchedule}
      # Jobs and their libraries are reached through the host's /proc.
      hostPID: true
      # Only so that captures carry the node's name, and not the pod's. No socket is opened.
      hostNetwork: true
      automountServiceAccountToken: false
      # It reads its capture back for the last report.
      terminationGracePeriodSeconds: 600
      containers:
        - name: tracer
          image: msleaks-bpf:0.1.0
          args:
            - --all-npus
            - --format=none
            - --output=/captures
            - --metrics=/metrics/msleaks.prom
          resources:
            requests: {cpu: 100m, memory: 512Mi}
          securityContext:
            runAsUser: 0
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: [SYS_ADMIN, SYS_PTRACE, DAC_READ_SEARCH, SETUID, SETGID, SYS_RESOURCE]
            seccompProfile: {type: RuntimeDefault}
            # The default profiles keep a container from reading other containers' processes.
            appArmorProfile: {type: Unconfined}
            seLinuxOptions: {type: spc_t}
          volumeMounts:
            - {name: captures, mountPath: /captures}
            - {name: metrics, mountPath: /metrics}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: captures
          hostPath: {path: /var/lib/msleaks-bpf, type: DirectoryOrCreate}
        - name: metrics
          hostPath: {path: /var/lib/prometheus/node-exporter, type: DirectoryOrCreate}
        - name: scratch
          emptyDir: {}
