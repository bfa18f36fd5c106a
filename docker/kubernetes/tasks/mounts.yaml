apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: loadseer-exporter
spec:
  template:
    spec:
      containers:
        - name: exporter
          volumeMounts:
            - {name: users, mountPath: /etc/passwd, readOnly: true}
            - {name: machine-id, mountPath: /etc/machine-id, readOnly: true}
            - {name: state, mountPath: /var/lib/loadseer}
      volumes:
        - name: users
          hostPath: {path: /etc/passwd, type: File}
        - name: machine-id
          hostPath: {path: /etc/machine-id, type: File}
        - name: state
          emptyDir: {}
