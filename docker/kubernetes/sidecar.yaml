apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: loadseer
  labels:
    app.kubernetes.io/name: loadseer
spec:
  serviceName: loadseer
  replicas: 1
  podManagementPolicy: Parallel # no pod needs another
  selector:
    matchLabels:
      app.kubernetes.io/name: loadseer
  template:
    metadata:
      labels:
        app.kubernetes.io/name: loadseer
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsNonRoot: true
        runAsUser: 10460
        runAsGroup: 10460
        fsGroup: 10460
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: sidecar
          image: loadseer
          command: [loadseer, serve]
          args:
            - --config=/etc/loadseer/loadseer.yml
            - --state-dir=/var/lib/loadseer
          ports:
            - name: http
              containerPort: 10461
          # The port opens once the saved history has been read.
          startupProbe:
            httpGet: {path: /-/healthy, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /-/healthy, port: http}
            periodSeconds: 30
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /-/ready, port: http}
            timeoutSeconds: 10
          resources:
            requests: {cpu: 100m, memory: 512Mi}
            limits: {cpu: "2", memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: config, mountPath: /etc/loadseer, readOnly: true}
            - {name: state, mountPath: /var/lib/loadseer}
      volumes:
        - name: config
          configMap:
            name: loadseer
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 2Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: loadseer
  labels:
    app.kubernetes.io/name: loadseer
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: loadseer
  ports:
    - {name: http, port: 10461, targetPort: http}
