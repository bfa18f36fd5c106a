"""The stack's own command lines and configs, run on loopback without containers."""

import contextlib
import json
import re
import socket
from pathlib import Path

import pytest
import requests

from tests.deployment.files import DOCKER, compose_services, mounts, read_yaml
from tests.deployment.slow.tools import BIN, attempt, output_of
from tests.integration.commands import loadseer
from tests.programs import ROOT, eventually, free_address, program, running
from tests.prometheus import Prometheus

PORTS = {"loadseer-exporter": 10460, "loadseer": 10461, "prometheus": 9090, "alertmanager": 9093}


def entry_point(name):
    """What the service's image would put before its command."""
    if name != "alertmanager":
        return ["prometheus"] if name == "prometheus" else []
    # Debian's build wants its templates under /usr/share, even where it is only unpacked.
    executable = Path(program("prometheus-alertmanager"))
    script = 'mount --bind "$0" /usr/share && exec "$@"'
    return ["unshare", "--mount", "sh", "-c", script, executable.parents[1] / "share", executable]


def native_command(name, addresses, folder):
    """A service's command, with only its mounted paths and the stack's addresses changed."""
    service = compose_services()[name]
    places = {f"{other}:{port}": addresses[other] for other, port in PORTS.items()}
    configs = {}
    for target, source in mounts(service).items():
        if isinstance(source, str):
            source = folder / source
            source.mkdir()
        elif source.parent == DOCKER:
            configs[folder / source.name] = source.read_text()
            source = folder / source.name
        places[target] = str(source)
    pattern = rf"(?<![\w-])({'|'.join(map(re.escape, places))})(?![\w.:-])"

    def moved(text):
        return re.sub(pattern, lambda found: places[found[1]], text)

    for path, text in configs.items():
        path.write_text(moved(text))
    command = [*entry_point(name), *map(moved, service["command"])]
    return [*command, f"--web.listen-address={addresses[name]}"]


@pytest.fixture(scope="module")
def urls(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stack")
    addresses = {name: free_address() for name in PORTS}
    with contextlib.ExitStack() as stack:
        for name in PORTS:
            stack.enter_context(running(*native_command(name, addresses, folder)))
        for name in ("prometheus", "alertmanager"):
            eventually(lambda n=name: requests.get(f"http://{addresses[n]}/-/ready", timeout=60).ok)
        yield {name: f"http://{address}" for name, address in addresses.items()}


def test_compose_accepts_the_file_and_publishes_each_programs_port():
    command = [BIN / "docker-compose", "-f", DOCKER / "compose.yml", "config", "--format=json"]
    services = json.loads(output_of(*command))["services"]
    assert Path(services["loadseer"]["build"]["context"]) == ROOT.resolve()
    published = {
        name: port["target"] for name, one in services.items() for port in one.get("ports", [])
    }
    assert published == {
        "loadseer": 10461,
        "prometheus": 9090,
        "alertmanager": 9093,
        "grafana": 3000,
    }


def test_a_forecast_of_this_host_reaches_prometheus_and_check_finds_no_fault(urls):
    server = Prometheus(urls["prometheus"])
    ((labels, _),) = eventually(lambda: server.query("loadseer_forecast_info"), 200)
    assert f"http://{labels['instance']}" == urls["loadseer-exporter"]
    assert labels["nodename"] == socket.gethostname()
    result = loadseer("check", "--prometheus", server.url)
    assert result.returncode == 0, result.stdout


def test_prometheus_has_every_rule_and_knows_alertmanager(urls):
    def data(path):
        return requests.get(f"{urls['prometheus']}/api/v1/{path}", timeout=60).json()["data"]

    def healthy_rules():
        rules = [rule for group in data("rules")["groups"] for rule in group["rules"]]
        return sum(rule["health"] == "ok" for rule in rules)

    groups = read_yaml(ROOT / "grafana/rules/loadseer.yml")["groups"]
    eventually(lambda: healthy_rules() == sum(len(group["rules"]) for group in groups))
    (found,) = eventually(lambda: data("alertmanagers")["activeAlertmanagers"])
    assert found["url"] == f"{urls['alertmanager']}/api/v2/alerts"


def test_an_overload_silences_low_qos_on_its_own_host_only(urls):
    url = f"{urls['alertmanager']}/api/v2/alerts"
    overload = {"alertname": "LoadseerOverloadPredicted", "instance": "a"}
    low_qos = [{"alertname": "LoadseerQoSLowPredicted", "instance": host} for host in "ab"]
    alerts = [{"labels": labels} for labels in (overload, *low_qos)]
    requests.post(url, json=alerts, timeout=60).raise_for_status()

    def inhibited():
        alerts = requests.get(url, timeout=60).json()
        return [alert["labels"] for alert in alerts if alert["status"]["inhibitedBy"]]

    assert eventually(inhibited) == low_qos[:1]


def test_the_health_check_tells_a_running_sidecar_from_none(urls):
    _, *command = compose_services()["loadseer"]["healthcheck"]["test"]

    def is_healthy(url):
        words = [word.replace("http://127.0.0.1:10461", url) for word in command]
        assert words != command
        return attempt(*words).returncode == 0

    assert eventually(lambda: is_healthy(urls["loadseer"]))
    assert not is_healthy(f"http://{free_address()}")
