"""When batch jobs are expected to start and end, and how long a new one would wait."""

from grafana.generator.layout import ALL, dashboard, row, variable
from grafana.generator.panels import Column, graph, stat, table

FRESH_FOR = 600  # seconds; a LOG may be written only every few minutes
JOB = "job_id, user, partition"
JOB_TITLES = {"job_id": "Job", "user": "User", "partition": "Partition"}

_SERVER = 'instance="$instance", cluster="$cluster"'
_PARTITIONS = f'{_SERVER}, partition=~"$partition"'
# A waiting job may name several partitions.
_JOBS = f'{_SERVER}, user=~"$user", partition=~"(.*,)?($partition)(,.*)?"'
_AGE = f"time() - max(loadseer_jobs_outlook_timestamp_seconds{{{_SERVER}}})"


def _fresh(name: str, by: str, *matchers: str) -> str:
    """The server keeps its last answers while Slurm is silent. They are not the present."""
    series = f"loadseer_{name}{{{', '.join(matchers)}}}"
    return f"max by ({by}) ({series})\nand on () ({_AGE} < {FRESH_FOR})"


def _count(state: str) -> str:
    return f"""sum({_fresh("partition_jobs", "partition", _PARTITIONS, f'state="{state}"')})"""


def _times(event: str, title: str) -> list[Column]:
    time = _fresh(f"job_expected_{event}_timestamp_seconds", JOB, _JOBS)
    return [
        Column(f"{title}s in", f"clamp_min(({time}) - time(), 0)", "s", 1),
        Column(f"{title}s at", f"({time}) * 1000", "dateTimeAsIso", None),
    ]


_WAITS = _fresh("partition_expected_wait_seconds", "partition", _PARTITIONS)
_BY_STATE = _fresh("partition_jobs", "partition, state", _PARTITIONS)
_OVER_CAP = _fresh("jobs_over_cap", "state", _SERVER)

_NOW = [
    stat("Running", "Jobs that run in the chosen partitions.", _count("running"), instant=True),
    stat(
        "Waiting",
        "Jobs that wait for their turn. One that names several partitions counts in each.",
        _count("waiting"),
        instant=True,
    ),
    stat(
        "Blocked",
        "Jobs that are held or suspended, or that wait for something that cannot be foreseen.",
        _count("blocked"),
        instant=True,
    ),
    stat(
        "Longest wait",
        "For a typical job that is submitted now, in the slowest of the chosen partitions.",
        f"max({_WAITS})",
        unit="s",
        instant=True,
    ),
    stat(
        "Not listed",
        "Jobs that the tables lack, because the server exports only so many series.",
        f"sum({_OVER_CAP})",
        instant=True,
    ),
    stat(
        "Age of the queue",
        "Since Slurm or the log last told of it. After 10 minutes, the panels on jobs go blank.",
        _AGE,
        unit="s",
        colours={None: "green", 180: "orange", FRESH_FOR: "red"},
        instant=True,
    ),
    table(
        "Waiting jobs",
        "The median of when each will start, if no job of a higher priority comes.",
        JOB_TITLES,
        _times("start", "Start"),
        descending=False,
        height=12,
    ),
    table(
        "Running jobs",
        "The median of when each will end, given how long it has run.",
        JOB_TITLES,
        _times("end", "End"),
        descending=False,
        height=12,
    ),
]

_PAST = [
    row("Over time"),
    graph(
        "Expected wait",
        "For a job of the partition's usual size and request, submitted at that time.",
        {"{{partition}}": _WAITS},
        unit="s",
    ),
    graph(
        "Jobs",
        "In the chosen partitions, by state.",
        {"{{state}}": f"sum by (state) ({_BY_STATE})"},
        stacked=True,
    ),
    row("The server"),
    graph(
        "Sources that answer",
        "1 if the command, or the log, could be read. The server's log has the cause of a 0.",
        {"{{source}}": f"min by (source) (loadseer_jobs_source_up{{{_SERVER}}})"},
        maximum=1,
    ),
    graph(
        "Age of each answer",
        "Slurm is asked once a minute.",
        {
            "{{source}}": "time() - max by (source) "
            f"(loadseer_jobs_source_timestamp_seconds{{{_SERVER}}})"
        },
        unit="s",
    ),
]

_EXPECTED = "loadseer_job_expected_{}_timestamp_seconds"
_VARIABLES = [
    variable("instance", "Server", "loadseer_jobs_source_up", "instance"),
    variable("cluster", "Cluster", 'loadseer_jobs_source_up{instance="$instance"}', "cluster"),
    variable(
        "partition",
        "Partition",
        f"loadseer_partition_jobs{{{_SERVER}}}",
        "partition",
        **ALL,
        allValue=".*",
    ),
    variable(
        "user",
        "User",
        f'{{__name__=~"{_EXPECTED.format("start")}|{_EXPECTED.format("end")}", {_SERVER}}}',
        "user",
        **ALL,
        allValue=".*",
    ),
]

DASHBOARD = dashboard(
    "Jobs",
    "When batch jobs are expected to start and end, and how long a new one would wait.",
    _VARIABLES,
    [*_NOW, *_PAST],
)
