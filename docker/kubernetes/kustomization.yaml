# kubectl apply -k docker/kubernetes
# The Helm chart reads exporter.yaml, sidecar.yaml, loadseer.yml and tasks/mounts.yaml from here.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: loadseer

resources:
  - namespace.yaml
  - exporter.yaml
  - sidecar.yaml

# components:
#   - tasks  # publish each node's busy processes
#   - shards # split the fleet among three sidecars

# Name the image as your nodes can pull it.
images:
  - name: loadseer
    newName: loadseer
    newTag: local

# Its name follows its content, so a changed setting restarts the sidecar.
configMapGenerator:
  - name: loadseer
    files: [loadseer.yml]

labels:
  - pairs:
      app.kubernetes.io/part-of: loadseer
    includeTemplates: true
