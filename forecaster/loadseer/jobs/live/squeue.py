"""What `squeue` and `sinfo` are asked, and what their answers mean."""

import math
import re
import sys
from collections.abc import Callable
from functools import lru_cache

from loadseer.jobs.live.queue import Listed, Nodes
from loadseer.jobs.log import Job
from loadseer.jobs.readers import sacct
from loadseer.text.hostlists import expanded
from loadseer_common.errors import UserError

# The name comes last, since it may hold a `|` or a line break.
FIELDS = "%i|%u|%a|%P|%T|%V|%S|%M|%l|%C|%Q|%r|%N|%E|%j"
SQUEUE = ("squeue", "-a", "-h", "-o", FIELDS)
SINFO = ("sinfo", "-a", "-h", "-N", "-o", "%R|%N|%C|%a")
MAX_NODES = 100_000  # of one job
PAUSE = 120  # seconds by which a job's run must lag the clock to show that it was suspended

_ROW = re.compile(r" *\d[^|\s]* *\|(?:[^|]*\|){3} *[A-Z_]+ *\|(?:[^|]*\|){9}.*")
_NODE = re.compile(r"^([^|\s]+)\|([^|\s]+)\|(\d{1,9})/(\d{1,9})/\d+/\d+\|(\w+)$", re.M)
_RUNNING = {"RUNNING", "CONFIGURING", "RESIZING", "SIGNALING"}
_LEAVING = {"COMPLETING", "STAGE_OUT"}
_PAUSED = {"SUSPENDED", "STOPPED"}
_HELD = {"REQUEUE_HOLD", "RESV_DEL_HOLD", "SPECIAL_EXIT"}
# Reasons for waiting. With any other, a job waits for a person or for something out of our sight.
_NO_ROOM = re.compile(r"Resources|Priority|Nodes required for job .*|.*reserved for other job")
_IN_TIME = re.compile(
    r"|None|null|N/A|WaitingForScheduling|Prolog|Cleaning|BeginTime|Dependency|JobArrayTaskLimit"
)
_LIMITED = "(Jobs|Cpu|Node|Mem|Memory|GRES)"
_LIMITS = {
    "user": re.compile(rf"(QOS|Assoc)Max(Jobs|{_LIMITED}PerUser)(Limit)?"),
    "group": re.compile(rf"(AssocGrp{_LIMITED}|Max{_LIMITED}PerAccount)(Limit)?"),
}
_AFTER = re.compile(r"after(?:ok|any|corr)((?::\d+(?:_\d+|_\*)?)+)")


def parse_queue(text: str, now: float) -> list[Listed]:
    # A site's wrapper may drop -h.
    lines = [line for line in text.split("\n") if line.strip() and not line.startswith("JOBID|")]
    rows = [line.split("|", FIELDS.count("|")) for line in lines if _ROW.fullmatch(line)]
    if lines and not rows:
        raise UserError(f"squeue's answer is no list of jobs: {lines[0][:100]!r}")
    return [job for row in rows if (job := _listed([cell.strip() for cell in row], now))]


def _listed(cells: list[str], now: float) -> Listed | None:
    job_id, user, account, partition, state, submitted, starts, ran, limit, cpus, *rest = cells
    priority, reason, nodes, dependency, name = rest
    submit, start = _number(submitted, sacct.time_of), _number(starts, sacct.time_of)
    job = Job(
        id=job_id,
        user=sys.intern(user),
        submit=submit if submit <= now else now,
        requested=_number(limit, sacct.span_of) or math.nan,
        cpus=sacct.cpus_of(cpus),
        name=sys.intern(name),
        group=sys.intern("" if account == "(null)" else account),
        queue=sys.intern(partition),
    )
    if state in _RUNNING | _LEAVING | _PAUSED:
        by_its_run = now - _number(ran, sacct.span_of)
        if math.isnan(start) or by_its_run > start + PAUSE:
            start = by_its_run
        start = start if start <= now else now
        job = job._replace(submit=min(job.submit, start), start=start)
        return Listed(job, blocked=state in _PAUSED, leaving=state in _LEAVING, nodes=_hosts(nodes))
    if state not in {"PENDING", "REQUEUED", *_HELD}:
        return None
    reason, rank = reason.strip("()"), _number(priority, float)
    no_room = bool(_NO_ROOM.fullmatch(reason))
    at_limit_of = next((whose for whose, words in _LIMITS.items() if words.fullmatch(reason)), "")
    after, singleton, understood = _dependencies(dependency)
    understood &= reason != "Dependency" or bool(after) or singleton
    moves = no_room or at_limit_of or _IN_TIME.fullmatch(reason)
    return Listed(
        job,
        priority=rank if math.isfinite(rank) else 0.0,
        blocked=state in _HELD or not (moves and understood),
        passed_over=no_room,
        not_before=start if reason == "BeginTime" and start > now else -math.inf,
        after=after,
        singleton=singleton,
        at_limit_of=at_limit_of,
    )


def _dependencies(text: str) -> tuple[tuple[str, ...], bool, bool]:
    """The jobs that must end first, whether it is a singleton, and whether that is all.

    >>> _dependencies("afterok:4(unfulfilled),afterany:6_*(unfulfilled),singleton(unfulfilled)")
    (('4', '6'), True, True)
    >>> _dependencies("afternotok:5(unfulfilled)")[2], _dependencies("(null)")
    (False, ((), False, True))
    """
    terms = set(re.findall(r"(?:after|singleton|expand)[^,]*", text.replace("(unfulfilled)", "")))
    found = [_AFTER.fullmatch(term) for term in sorted(terms - {"singleton"})]
    ids = {job.removesuffix("_*") for one in found if one for job in one[1][1:].split(":")}
    return tuple(sorted(ids)), "singleton" in terms, all(found)


def _number(cell: str, meaning: Callable[[str], float]) -> float:
    """Slurm has many words for a value that it lacks, such as N/A and UNLIMITED."""
    try:
        return meaning(cell)
    except ValueError:
        return math.nan


@lru_cache(4096)
def _hosts(hostlist: str) -> tuple[str, ...]:
    return tuple(expanded(hostlist, MAX_NODES))


def parse_partitions(text: str) -> dict[str, Nodes]:
    partitions: dict[str, dict[str, int]] = {}
    for partition, node, allocated, idle, state in _NODE.findall(text):
        schedules = state in ("up", "drain")  # one that drains still starts what it has taken
        partitions.setdefault(partition, {})[node] = (int(allocated) + int(idle)) * schedules
    if not partitions:
        raise UserError(f"sinfo's answer is no list of nodes: {text[:100]!r}")
    return dict(partitions)
