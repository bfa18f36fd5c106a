"""A real Prometheus on loopback, with history loaded into it and targets to scrape."""

import contextlib
import json
import math
import subprocess

import requests
import yaml

from tests.programs import eventually, free_address, program, running


class Prometheus:
    def __init__(self, url):
        self.url = url

    def query(self, query):
        """A list of each series's labels and value."""
        answer = requests.post(f"{self.url}/api/v1/query", {"query": query}, timeout=60).json()
        return [(one["metric"], float(one["value"][1])) for one in answer["data"]["result"]]


def _quoted(text):
    return json.dumps(text, ensure_ascii=False)


def samples(name, labels, values, end, spacing=300):
    """OpenMetrics lines for a series whose last value is at `end`. None is no sample."""
    parts = [f"{_quoted(k) if '.' in k else k}={_quoted(v)}" for k, v in labels.items()]
    if "." in name:  # only Prometheus 3 takes names with dots
        name, parts = "", [_quoted(name), *parts]
    matchers = ",".join(parts)
    start = end - spacing * (len(values) - 1)
    return [
        f"{name}{{{matchers}}} {'+Inf' if value == math.inf else value} {start + spacing * n}"
        for n, value in enumerate(values)
        if value is not None
    ]


def node_exporter(instance, loads, end, cpus=0, spacing=300, **labels):
    labels = {"instance": instance, "job": "node", **labels}
    lines = samples("node_load1", labels, loads, end, spacing)
    idle = [None if load is None else n * spacing for n, load in enumerate(loads)]
    for cpu in range(cpus):
        cpu_labels = {**labels, "cpu": str(cpu), "mode": "idle"}
        lines += samples("node_cpu_seconds_total", cpu_labels, idle, end, spacing)
    return lines


def scrape_job(name, address, **options):
    return {"job_name": name, "static_configs": [{"targets": [address]}], **options}


def store(folder, history):
    """For the Prometheus that will start in that folder."""
    (folder / "history.txt").write_text("\n".join([*history, "# EOF\n"]), encoding="utf-8")
    backfill = ["tsdb", "create-blocks-from", "openmetrics", "--max-block-duration=744h"]
    command = [program("promtool"), *backfill, folder / "history.txt", folder / "data"]
    subprocess.run(command, check=True, capture_output=True)


@contextlib.contextmanager
def prometheus(folder, history=(), jobs=(), flags=(), address=None, **settings):
    if history:
        store(folder, history)
    settings = {"global": {"scrape_interval": "1s"}, "scrape_configs": list(jobs), **settings}
    (folder / "prometheus.yml").write_text(yaml.safe_dump(settings))
    address = address or free_address()
    with running(
        "prometheus",
        f"--config.file={folder}/prometheus.yml",
        f"--storage.tsdb.path={folder}/data",
        "--storage.tsdb.retention.time=100d",
        f"--web.listen-address={address}",
        "--log.level=error",
        *flags,
    ):
        eventually(lambda: requests.get(f"http://{address}/-/ready", timeout=60).ok)
        yield Prometheus(f"http://{address}")


@contextlib.contextmanager
def victoria_metrics(folder, history=(), jobs=(), flags=()):
    """The same, for a back end that only speaks Prometheus's API. It ignores `flags`."""
    settings = {"global": {"scrape_interval": "1s"}, "scrape_configs": list(jobs)}
    (folder / "scrape.yml").write_text(yaml.safe_dump(settings))
    url = f"http://{(address := free_address())}"

    def samples_stored():
        requests.get(f"{url}/internal/force_flush", timeout=60)
        everything = {"match[]": ['{instance!=""}', '{job!=""}'], "start": 1, "end": 2**32}
        lines = requests.post(f"{url}/api/v1/export", everything, timeout=60).iter_lines(2**20)
        return sum(line.rpartition(b"[")[2].count(b",") + 1 for line in lines if line)

    with running(
        "victoria-metrics",
        f"-storageDataPath={folder}/data",
        f"-promscrape.config={folder}/scrape.yml",
        f"-httpListenAddr={address}",
        "-retentionPeriod=100y",
        "-loggerLevel=ERROR",
        *(["-search.latencyOffset=1s"] if jobs else []),
    ):
        eventually(lambda: requests.get(f"{url}/health", timeout=60).ok)
        in_milliseconds = "".join(f"{line}000\n" for line in history).encode()
        requests.post(f"{url}/api/v1/import/prometheus", in_milliseconds, timeout=120)
        eventually(lambda: samples_stored() >= sum(" nan " not in line for line in history))
        yield Prometheus(url)


BACK_ENDS = [prometheus, victoria_metrics]
