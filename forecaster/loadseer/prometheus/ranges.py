"""Any query over any stretch of time, in requests of bounded size."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence

from loadseer.prometheus.client import Client, PrometheusError, TooBigError
from loadseer.prometheus.decoding import Result

# Limits on one request. Some back ends run out of memory rather than refuse.
MAX_HOSTS = 128
MAX_INSTANCE_BYTES = 4000  # a query may hold them three times, and VictoriaMetrics takes 16 KiB
MAX_POINTS = 10_000  # of a series
MAX_RAW_SAMPLES = 20_000_000
# What is assumed, to count raw samples before asking.
SCRAPE_SECONDS = 15
# Requests that keep failing are halved, down to this many points, until so long after the last.
FEWEST_POINTS = 12
CAUTION_SECONDS = 3600
Query = Callable[[Sequence[str]], str]  # PromQL for some instances


class _Allowance:
    """The raw samples for one request.

    A gateway that times out, or a back end that runs out of memory, does not say that the request
    was too large. So a size that has failed twice in a row is taken to be.
    """

    def __init__(self) -> None:
        self._suspect = math.inf
        self._lowered = math.inf
        self._lowered_until = -math.inf

    def points(self, raw_per_point: float) -> int:
        points = min(MAX_RAW_SAMPLES / raw_per_point, MAX_POINTS)
        if time.monotonic() < self._lowered_until:
            points = min(points, max(self._lowered / raw_per_point, FEWEST_POINTS))
        return max(int(points), 1)

    def succeeded(self, samples: float) -> None:
        if samples >= self._suspect:
            self._suspect = math.inf

    def failed(self, samples: float) -> None:
        if self._suspect < math.inf:
            self._lowered, self._lowered_until = samples / 2, time.monotonic() + CAUTION_SECONDS
        self._suspect = samples


class BoundedClient:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._allowance = _Allowance()

    def results(
        self, query: Query, instances: Iterable[str], times: range, series_per_instance: float
    ) -> Iterator[Result]:
        for batch in _batches(sorted(instances)):
            raw_per_point = len(batch) * series_per_instance * max(times.step / SCRAPE_SECONDS, 1)
            points = self._allowance.points(raw_per_point)
            for stop in range(len(times), 0, -points):
                part = times[max(stop - points, 0) : stop]
                try:
                    yield from self._ask(query, batch, part)
                except PrometheusError:
                    if len(part) > FEWEST_POINTS:
                        self._allowance.failed(len(part) * raw_per_point)
                    raise
                self._allowance.succeeded(len(part) * raw_per_point)

    def _ask(self, query: Query, instances: Sequence[str], times: range) -> list[Result]:
        try:
            if len(times) == 1:
                return self._client.instant(query(instances), times[0])
            return self._client.over(query(instances), times)
        except TooBigError:
            if middle := len(times) // 2:
                halves = [(instances, times[middle:]), (instances, times[:middle])]
            elif middle := len(instances) // 2:
                halves = [(instances[:middle], times), (instances[middle:], times)]
            else:
                raise
        return [result for half in halves for result in self._ask(query, *half)]


def _batches(instances: Sequence[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for instance in instances:
        length = len(instance.encode()) + 2 * instance.count(".") + 1
        if batch and (len(batch) == MAX_HOSTS or size + length > MAX_INSTANCE_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(instance)
        size += length
    if batch:
        yield batch
