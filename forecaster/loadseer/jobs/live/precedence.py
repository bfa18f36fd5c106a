"""Which jobs must end before another may start: dependencies, throttles and limits."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from loadseer.jobs import arrays
from loadseer.jobs.live.queue import Queue, Task, count_of

MAX_LINKS = 200_000  # an array that depends on an array has the product of their sizes

Forerunners = tuple[int, ...] | None  # places among the tasks, or None if they cannot be told


def forerunners(queue: Queue, tasks: Sequence[Task]) -> list[Forerunners]:
    """`tasks` begins with those that run, in the order of their expected ends."""
    return [
        None if by_limit is None or by_name is None else tuple({*by_limit, *by_name})
        for by_limit, by_name in zip(_by_limits(tasks), _by_name(queue, tasks), strict=True)
    ]


def _by_limits(tasks: Sequence[Task]) -> Iterator[Forerunners]:
    """Where only N jobs of a lane may run at once, each follows the Nth before it."""
    lanes: defaultdict[tuple[str, ...], list[int]] = defaultdict(list)
    running: Counter[tuple[str, ...]] = Counter()
    for place, (_, _, listed) in enumerate(tasks):
        job = listed.job
        widths: dict[tuple[str, ...], int] = {
            ("array", listed.array): arrays.throttle(job.id),
            ("name", job.user, job.name): int(listed.singleton),
        }
        owners = {"user": ("user", job.user), "group": ("group", job.group)}
        if listed.started:
            running.update(owners.values())
            widths = dict.fromkeys([*widths, *owners.values()], 0)
        elif owner := owners.get(listed.at_limit_of):
            if not running[owner]:  # it is over the limit on its own
                yield None
                continue
            widths[owner] = running[owner]
        yield tuple(lanes[lane][-n] for lane, n in widths.items() if 0 < n <= len(lanes[lane]))
        for lane in widths:
            lanes[lane].append(place)


def _by_name(queue: Queue, tasks: Sequence[Task]) -> Iterator[Forerunners]:
    """A job that is not in the queue has ended. One that is, but is not planned, may never."""
    places: defaultdict[str, list[int]] = defaultdict(list)  # of each job, and of each array
    for place, task in enumerate(tasks):
        for name in {task.id, task.listed.array}:
            places[name].append(place)
    planned, unplanned = Counter(task.row for task in tasks), set()
    for row, listed in enumerate(queue.rows):
        if planned[row] < count_of(listed.job.id):
            unplanned |= {listed.job.id, listed.array}

    def is_unplanned(name: str) -> bool:
        return name in unplanned or (not places[name] and name.partition("_")[0] in unplanned)

    links = 0
    for task in tasks:
        names = task.listed.after
        links += sum(len(places[name]) for name in names)
        if names and (links > MAX_LINKS or any(map(is_unplanned, names))):
            yield None
        else:
            yield tuple(place for name in names for place in places[name])
