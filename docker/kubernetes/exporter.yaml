apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: loadseer-exporter
  labels:
    app.kubernetes.io/name: loadseer-exporter
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: loadseer-exporter
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: loadseer-exporter
    spec:
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      securityContext:
        runAsNonRoot: true
        runAsUser: 10460
        runAsGroup: 10460
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: exporter
          image: loadseer
          command: [loadseer-exporter]
          args:
            - --no-collector.tasks # the `tasks` component replaces the first argument
            - --path.procfs=/host/proc
            - --nodename=$(NODE_NAME)
            - --node-address=$(NODE_IP)
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            - name: NODE_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.hostIP
          ports:
            - name: http
              containerPort: 10460
          # Patient, because an overloaded node is the one that must stay watched.
          livenessProbe:
            httpGet: {path: /, port: http}
            periodSeconds: 30
            timeoutSeconds: 15
            failureThreshold: 6
          readinessProbe:
            tcpSocket: {port: http}
          # No CPU limit: throttling would delay the samples of the run queue.
          resources:
            requests: {cpu: 20m, memory: 64Mi}
            limits: {memory: 192Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: proc, mountPath: /host/proc, readOnly: true}
            - {name: cgroup, mountPath: /host/sys/fs/cgroup, readOnly: true}
      volumes:
        - name: proc
          hostPath: {path: /proc, type: Directory}
        - name: cgroup
          hostPath: {path: /sys/fs/cgroup, type: Directory}
---
apiVersion: v1
kind: Service
metadata:
  name: loadseer-exporter
  labels:
    app.kubernetes.io/name: loadseer-exporter
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: loadseer-exporter
  ports:
    - {name: http, port: 10460, targetPort: http}
