"""How many of a host's runnable threads are one user's. Exporters tell only the CPUs they get."""

from collections import Counter, defaultdict

from loadseer.hosts.outlook import HostOutlook

BUSY_CORES = 0.05
# A user who gets about as much as a newcomer would, or more, is held back by their share.
HELD_BACK = 0.8


def threads_of(user: str, host: HostOutlook) -> float:
    now, tasks = host.history.conditions, host.tasks or ()
    if user not in host.history.user_cpus and all(task.kind.user != user for task in tasks):
        return 0
    if not now.fair_cpus + now.runnable > 0:
        return 0
    cpus = _cpus_by_user(host)
    held_back = {name for name, used in cpus.items() if used >= HELD_BACK * now.fair_cpus}
    if user not in held_back:
        return min(cpus[user], now.runnable)
    # The threads that wait are these users', and each busy task has at least one.
    busy = Counter(task.kind.user for task in tasks if task.cores >= BUSY_CORES)
    weights = {name: max(cpus[name], busy[name], BUSY_CORES) for name in held_back}
    theirs = now.runnable - sum(used for name, used in cpus.items() if name not in held_back)
    return min(max(theirs * weights[user] / sum(weights.values()), cpus[user]), now.runnable)


def _cpus_by_user(host: HostOutlook) -> dict[str, float]:
    """Tasks are of the present. Users' means of the last minutes explain what they leave."""
    history = host.history
    cpus: dict[str, float] = defaultdict(float)
    for task in host.tasks or ():
        cpus[task.kind.user] += task.cores if task.cores > 0 else 0
    unexplained = max(min(history.conditions.runnable, history.cpus) - sum(cpus.values()), 0)
    beyond = {user: max(mean - cpus[user], 0) for user, mean in history.user_cpus.items()}
    if total := sum(beyond.values()):
        for user, mean in beyond.items():
            cpus[user] += mean * min(unexplained / total, 1)
    return cpus
