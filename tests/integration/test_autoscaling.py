"""The shipped series and KEDA's queries, on a Prometheus with a made-up cluster's history."""

import re
import time
from dataclasses import dataclass

import numpy as np
import pytest
import requests
import yaml

from tests.integration.commands import Sidecar, sidecar
from tests.programs import ROOT, eventually, free_address
from tests.prometheus import Prometheus, prometheus, samples

HOUR, DAY = 3600, 86400
SPACING = 60
STEPS = 6 * HOUR // SPACING
RATE, CORES, USED, CAPACITY = 120, 1.5, 4e10, 1e11
SHOP = {"namespace": "shop"}

SCALED_OBJECT = yaml.safe_load((ROOT / "examples/keda-scaledobject.yml").read_text())
(TRIGGER,) = SCALED_OBJECT["spec"]["triggers"]
QUERY = TRIGGER["metadata"]["query"]
(CPU_QUERY,) = re.findall(
    r"```promql\n(.*?)```", (ROOT / "docs/guides/autoscaling.md").read_text(), re.S
)

# Each is written into history an hour apart: the replicas' peaks and validity, and the answer.
FORECASTS = {
    "no sidecar": ([], RATE),
    "two replicas": ([(300, 900), (310, 900)], 310),
    "a peak below the present": ([(50, 900), (50, 900)], RATE),
    "a stale forecast": ([(300, -1), (300, -1)], RATE),
    "one stuck replica": ([(900, -1), (300, 900)], 300),
}


def pod(name, end, steps, workload="checkout", share=0.5):
    """One that takes that share of its workload's requests and CPU time."""
    seconds, own = SPACING * np.arange(steps), {**SHOP, "pod": name}
    owner = {**own, "workload": workload, "workload_type": "deployment"}
    cpu = "container_cpu_usage_seconds_total"
    series = [
        ("http_requests_total", {**own, "service": workload}, share * RATE * seconds),
        (cpu, {**own, "container": "app"}, share * CORES * seconds),
        (cpu, own, share * CORES * seconds),  # cAdvisor's total for the pod
        ("namespace_workload_pod:kube_pod_owner:relabel", owner, np.ones(steps)),
    ]
    return [
        line
        for metric, labels, values in series
        for line in samples(metric, labels, values.tolist(), end, SPACING)
    ]


def volume(node, end):
    labels = {**SHOP, "persistentvolumeclaim": "orders", "node": node}
    return [
        *samples("kubelet_volume_stats_used_bytes", labels, [USED] * 288, end),
        *samples("kubelet_volume_stats_capacity_bytes", labels, [CAPACITY] * 288, end),
    ]


def replica(name, at, peak, valid_for):
    own = {"series": "requests", "service": "checkout", "job": "loadseer", "pod": name}
    return [
        *samples("loadseer_series_peak", {**own, "bound": "upper"}, [peak], at),
        *samples("loadseer_series_valid_until_timestamp_seconds", own, [at + valid_for], at),
    ]


def time_of(case, start):
    return start - HOUR * (len(FORECASTS) - list(FORECASTS).index(case))


@dataclass
class Cluster:
    server: Prometheus
    forecaster: Sidecar
    start: int

    def ask(self, query, **when):
        """As KEDA does, which takes nothing but one sample."""
        url = f"{self.server.url}/api/v1/query"
        (sample,) = requests.get(url, {"query": query, **when}, timeout=60).json()["data"]["result"]
        return float(sample["value"][1])


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    start, address = int(time.time()), free_address()
    history = [
        *pod("checkout-old", start - DAY, STEPS, share=1),
        *pod("checkout-a", start, STEPS),
        *pod("checkout-b", start, STEPS),
        *pod("search-a", start, STEPS, "search", share=10),
        *volume("before", start - DAY),
        *volume("after", start),
    ]
    for case, (replicas, _) in FORECASTS.items():
        for name, forecast in enumerate(replicas):
            history += replica(str(name), time_of(case, start), *forecast)
    pods = [{"targets": [address], "labels": {"pod": name}} for name in "01"]
    job = {"job_name": "loadseer", "honor_labels": True, "static_configs": pods}
    config = f"--config={ROOT}/examples/series.yml"
    with (
        prometheus(tmp_path_factory.mktemp("cluster"), history, [job]) as server,
        sidecar("serve", "--prometheus", server.url, config, address=address) as forecaster,
    ):
        eventually(lambda: len(server.query("group by (series, pod) (loadseer_series_peak)")) == 6)
        yield Cluster(server, forecaster, start)


@pytest.mark.parametrize("case", FORECASTS)
def test_the_scaled_object_gets_the_larger_of_the_present_and_a_fresh_peak(cluster, case):
    (replicas, expected), then = FORECASTS[case], time_of(case, cluster.start)
    assert cluster.ask("count(loadseer_series_peak) or vector(0)", time=then) == len(replicas)
    assert cluster.ask(QUERY, time=then) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("query", "present"), [(QUERY, RATE), (CPU_QUERY, CORES)], ids=["rate", "cpu"]
)
def test_each_half_of_a_query_reads_its_own_workload_from_the_real_sidecar(cluster, query, present):
    without_present = re.sub(r"\w+_total\b", "no_such_metric", query)
    assert cluster.ask(query, time=time_of("no sidecar", cluster.start)) == pytest.approx(present)
    assert 0.99 * present < cluster.ask(without_present) < 1.5 * present
    assert cluster.ask(query) == pytest.approx(cluster.ask(without_present), rel=0.01)


def test_the_series_have_no_labels_that_churn_and_the_volume_has_its_limit(cluster):
    answer = cluster.forecaster.get("/api/v1/series").json()
    assert "warnings" not in answer
    found = {(one["series"], *one["labels"].values()): one for one in answer["data"]}
    assert {key: one["value"] for key, one in found.items()} == pytest.approx(
        {
            ("requests", "checkout"): RATE,
            ("requests", "search"): 10 * RATE,
            ("workload_cpu", "shop", "checkout"): CORES,
            ("workload_cpu", "shop", "search"): 10 * CORES,
            ("volumes", "shop", "orders"): USED,
        }
    )
    assert [one["limit"] for one in found["volumes", "shop", "orders"]["limits"]] == [9.5e10]


def test_a_sidecar_without_hosts_has_no_say_in_the_hosts_rules_and_dashboards(cluster):
    assert cluster.server.query("loadseer_build_info")
    about_hosts = '{__name__=~"loadseer_(hosts|step_seconds|horizon_spacing_seconds)"}'
    assert cluster.server.query(about_hosts) == []
