"""The table of why hosts overload, which the Fleet and Host dashboards share."""

from collections.abc import Mapping

from grafana.generator.panels import Column, Json, table
from grafana.generator.promql import HOST, Hosts

_CLOCK = "time:MMM D, HH:mm"  # Grafana's relative times are as rough as "in an hour"


def reasons(title: str, hosts: Hosts, labels: Mapping[str, str], height: int) -> Json:
    by = ", ".join([*labels, "overload_reason"])
    reason = hosts.value("overload_info", by=f"{HOST}, overload_reason")

    def beside_it(name: str, factor: int = 1) -> str:
        value = hosts.value(f"overload_{name}")
        return f"{factor} * max by ({by}) ({reason}\n* on ({HOST}) group_left () {value})"

    return table(
        title,
        "An overload that is present or more likely than not, with the reason that its alert "
        "gives. It is routine if it recurs at this time.",
        labels,
        [
            Column("Starts", beside_it("start_timestamp_seconds", 1000), _CLOCK),
            Column("Ends", beside_it("end_timestamp_seconds", 1000), _CLOCK, optional=True),
            Column("Routine", beside_it("routine"), words={0: "no", 1: "yes"}, optional=True),
        ],
        sentence=("overload_reason", "Why"),
        if_empty="No fresh forecast expects an overload",
        descending=False,
        width=24,
        height=height,
    )
