"""Hands the engine each host's load and run queue, and says what its answers mean for the host."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from loadseer.engine.engine import BATCH, Engine, SeriesOutlook
from loadseer.engine.unusual import Judge, Judgement
from loadseer.hosts.episode import episode_of
from loadseer.hosts.host import BUILT_IN, LOAD, RUN_QUEUE, HostHistory, block_of, series_key
from loadseer.hosts.outlook import FleetOutlook, GroupOutlook, HostOutlook
from loadseer.hosts.settings import FleetRules
from loadseer.hosts.task_ends import running_tasks
from loadseer.hosts.totals import total_of
from loadseer.hosts.usual import LOAD_CONCERN
from loadseer.series.block import Block
from loadseer.series.labelled import LabelledSeries, SeriesKey

Outlooks = dict[SeriesKey, SeriesOutlook]


@dataclass(frozen=True)
class HostForecaster:
    engine: Engine
    rules: FleetRules
    predictor: str
    compare: Sequence[str] = ()

    @cached_property
    def _judge(self) -> Judge:
        return Judge(self.engine.grid, LOAD_CONCERN)

    def outlook(
        self,
        histories: Sequence[HostHistory],
        now: float,
        totals: Sequence[HostHistory] | None = None,
        block: Block | None = None,
        compared: Sequence[Outlooks] = (),
    ) -> FleetOutlook:
        """Each host is forecast from its own newest data, however old that is.

        A shard lacks some of a group's hosts, so it brings the `totals` of its groups. A feed that
        keeps its values in a `block` brings that. `compared` is the last result of `comparisons`.
        """
        engine, block, signal = (
            self.engine,
            block or block_of(histories),
            self.rules.overload_signal,
        )
        queued = [
            h for h in histories if signal(h, math.ceil(h.origin / engine.grid.step)) == RUN_QUEUE
        ]
        loads = self._labelled(histories, LOAD)
        usual = self._judge(block, loads)  # first, while no new forecasts take up memory
        published = engine.forecast(self.predictor, block, loads)
        published |= engine.forecast(self.predictor, block, self._labelled(queued, RUN_QUEUE))
        hosts = [
            self._host_outlook(history, [published, *compared], usual)
            for history in sorted(histories, key=lambda one: one.host.key)
            if series_key(history.host.key, LOAD) in published
        ]
        return FleetOutlook(tuple(hosts), tuple(self._groups(histories, totals))).as_of(now)

    def comparisons(
        self, histories: Sequence[HostHistory], go_on: Callable[[], bool] = lambda: True
    ) -> list[Outlooks]:
        """The other predictors on each host's load. A call gets further than the last one did.

        Values are copied a batch at a time, so a feed may go on writing meanwhile.
        """
        found: dict[str, Outlooks] = {name: {} for name in self.compare if name != self.predictor}
        for name, first in product(found, range(0, len(histories), BATCH)):
            if go_on():
                batch = histories[first : first + BATCH]
                found[name] |= self.engine.attempt(
                    name, block_of(batch), self._labelled(batch, LOAD)
                )
        return list(found.values())

    def _labelled(self, histories: Iterable[HostHistory], name: str) -> list[LabelledSeries]:
        return [one.labelled(name, self.rules.overload.threshold_of(one)) for one in histories]

    def _host_outlook(
        self,
        history: HostHistory,
        compared: Sequence[Outlooks],
        usual: Mapping[SeriesKey, Judgement],
    ) -> HostOutlook:
        """The first of the `compared` predictors is the published one."""
        grid, states = self.engine.grid, self.rules.states
        keys = {name: series_key(history.host.key, name) for name in BUILT_IN}
        series = {name: compared[0][key] for name, key in keys.items() if key in compared[0]}
        on_load = [found[keys[LOAD]] for found in compared if keys[LOAD] in found]
        signal = RUN_QUEUE if RUN_QUEUE in series else LOAD
        needed = states.warm_up_steps + bool(history.origin % grid.step)
        return HostOutlook(
            history,
            grid.step,
            "ok" if np.count_nonzero(np.isfinite(history.load.values)) >= needed else "warming_up",
            history.data_time + states.stale_steps * grid.step,
            series,
            running_tasks(history, grid, self.predictor),
            relative_errors={one.predictor: one.relative_error for one in on_load},
            selector_choice=next((one.choice for one in on_load if one.choice), None),
            episode=episode_of(history, signal, series[signal], grid),
            usual=usual.get(keys[LOAD]),
            tuning=self.rules.overload.tuning_of(history.host),
        )

    def _groups(
        self, histories: Sequence[HostHistory], totals: Sequence[HostHistory] | None
    ) -> Iterator[GroupOutlook]:
        members = {
            name: [history for history in histories if group.includes(history.host)]
            for name, group in self.rules.groups.items()
        }
        step, patience = self.engine.grid.step, self.rules.states.stale_steps
        if totals is None:
            totals = [total_of(name, of, step, patience) for name, of in members.items() if of]
        found = self.engine.forecast(self.predictor, block_of(totals), self._labelled(totals, LOAD))
        for total in totals:
            if load := found.get(series_key(total.host.key, LOAD)):
                name = total.host.instance
                names = tuple(member.host.name for member in members[name])
                group = self.rules.groups[name]
                listed = 0 if group.labels else len(set(group.instances or ()))
                unseen = max(listed - len(total.members_until), 0)
                yield GroupOutlook(
                    name, names, total, load, total.data_time + patience * step, unseen
                )
