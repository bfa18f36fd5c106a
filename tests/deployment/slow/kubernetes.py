"""A real API server on loopback, whose controllers make the pods. No node runs them."""

import contextlib
import json
import re
import secrets
import shutil
import subprocess

import yaml

from tests.deployment.files import KUBERNETES, parse
from tests.deployment.slow.tools import BIN, attempt, output_of
from tests.programs import eventually, free_address, running

NODE_IP = "192.0.2.1"  # a kubelet would report it
NODES = [
    {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {"kubernetes.io/os": system}},
        "spec": {"taints": [{"key": "reserved", "effect": "NoSchedule"}]},
    }
    for name, system in [("node-a", "linux"), ("node-b", "linux"), ("node-c", "windows")]
]


class Cluster:
    def __init__(self, folder, url):
        self.folder, self.url = folder, url
        self.kubeconfig = folder / "kubeconfig"
        self._command = [BIN / "kubectl", "--kubeconfig", self.kubeconfig, "--cache-dir", folder]

    def attempt(self, *arguments, **options):
        return attempt(*self._command, *arguments, **options)

    def kubectl(self, *arguments, **options):
        return output_of(*self._command, *arguments, **options)

    def get(self, *what):
        return json.loads(self.kubectl("get", "-n", "loadseer", "-o", "json", *what))["items"]

    def pods(self, name, count):
        def all_there():
            pods = self.get("pods", "-l", f"app.kubernetes.io/name={name}")
            return len(pods) == count and pods

        return eventually(all_there)


def write_credentials(cluster):
    token = secrets.token_hex()
    (cluster.folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
    output_of("openssl", "genrsa", "-out", cluster.folder / "sa.key", 2048)
    server = {"server": cluster.url, "certificate-authority": "certs/apiserver.crt"}
    settings = {
        "clusters": [{"name": "test", "cluster": server}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    cluster.kubeconfig.write_text(yaml.safe_dump(settings))


@contextlib.contextmanager
def kubernetes(folder):
    store, peers = f"http://{free_address()}", f"http://{free_address()}"
    address = free_address()
    cluster = Cluster(folder, f"https://{address}")
    write_credentials(cluster)
    with contextlib.ExitStack() as stack:

        def start(name, flags):
            quiet = {"cwd": cluster.folder, "stderr": subprocess.DEVNULL}
            stack.enter_context(running(str(BIN / name), *flags.split(), **quiet))

        start(
            "etcd",
            f"""--listen-client-urls={store} --advertise-client-urls={store}
            --listen-peer-urls={peers} --initial-advertise-peer-urls={peers}
            --initial-cluster=default={peers}""",
        )
        start(
            "kube-apiserver",
            f"""--etcd-servers={store} --bind-address=127.0.0.1 --advertise-address=127.0.0.1
            --secure-port={address.partition(":")[2]} --endpoint-reconciler-type=none
            --cert-dir=certs --token-auth-file=tokens.csv --authorization-mode=RBAC
            --service-account-key-file=sa.key --service-account-signing-key-file=sa.key
            --service-account-issuer=test --service-cluster-ip-range=10.0.0.0/24""",
        )
        eventually(lambda: cluster.attempt("get", "--raw", "/readyz").returncode == 0, 180)
        start(
            "kube-controller-manager",
            """--kubeconfig=kubeconfig --secure-port=0 --leader-elect=false
            --controllers=daemonset,statefulset,serviceaccount,pvc-protection""",
        )
        cluster.kubectl("create", "-f", "-", input=yaml.safe_dump_all(NODES))
        yield cluster


def with_components(folder):
    """A copy of the plain manifests, with the components' lines uncommented as a user would."""
    shutil.copytree(KUBERNETES, folder, dirs_exist_ok=True)
    path = folder / "kustomization.yaml"
    path.write_text(re.sub(r"(?m)^# (components:|  - )", r"\1", path.read_text()))
    return folder


def options_of(pod):
    """What its program would make of its arguments, once a kubelet has filled them in."""
    labels = pod["metadata"]["labels"]
    fields = {f"metadata.labels['{name}']": value for name, value in labels.items()}
    fields |= {"spec.nodeName": node_of(pod), "status.hostIP": NODE_IP}
    (container,) = pod["spec"]["containers"]
    variables = {
        one["name"]: fields[one["valueFrom"]["fieldRef"]["fieldPath"]]
        for one in container.get("env", [])
    }
    command = container["command"] + container["args"]
    return parse([re.sub(r"\$\((\w+)\)", lambda name: variables[name[1]], one) for one in command])


def node_of(pod):
    """The one that a DaemonSet's pod is tied to."""
    if affinity := pod["spec"].get("affinity"):
        required = affinity["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
        return required["nodeSelectorTerms"][0]["matchFields"][0]["values"][0]
    return None


def volume_at(pod, path):
    (container,) = pod["spec"]["containers"]
    (name,) = (one["name"] for one in container["volumeMounts"] if one["mountPath"] == str(path))
    return next(volume for volume in pod["spec"]["volumes"] if volume["name"] == name)
