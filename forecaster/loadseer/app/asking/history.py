"""Reads the history that a question is about, from a file or from Prometheus."""

import math
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import NamedTuple

from loadseer.app.asking.ignoring import ignoring, notices_for_a_file, with_ignored
from loadseer.app.asking.question import Question
from loadseer.app.config import Config
from loadseer.files.load_table import read_loads
from loadseer.files.samples import Hints
from loadseer.files.times import time_zone
from loadseer.hosts.prometheus.download import download_trace
from loadseer.hosts.trace import Trace, read_trace, with_details
from loadseer.prometheus.client import Client
from loadseer.queries.definition import Definition
from loadseer.queries.feed import Progress
from loadseer.queries.settings import DIRECTIONS, FINE_STEP
from loadseer.queries.trace import QueryTrace, download_results, results_of
from loadseer.series.calendar import HOUR
from loadseer.series.labelled import MAX_STEP, MAX_STEPS_AHEAD
from loadseer.series.values import Series
from loadseer.text.prose import format_span
from loadseer_common.errors import UserError

ProgressBar = Callable[[str], AbstractContextManager[Progress]]


class History(NamedTuple):
    trace: Trace | QueryTrace
    config: Config  # with the grid of a trace of load
    asked_at: int | None  # when a server was asked; a file has no present but its end


def read_history(question: Question, progress_bar: ProgressBar, former: bool) -> History:
    """With the `former` results of a query, which it no longer gives, or without."""
    config, now = question.config(), int(time.time())
    question, zone = replace(question, timezone=config.timezone), time_zone(config.timezone)
    if question.is_load and question.horizon:
        step = _fitting_step(config.step, question.horizon)
        config = config.model_copy(update={"step": step, "horizon": question.horizon})
    if question.trace_path:
        read = _from_file(question, config)
        return read._replace(trace=replace(read.trace, notices=notices_for_a_file(config)))

    client = Client(config.prometheus)
    if question.is_query:
        definition = question.definition(config)
        with progress_bar("Downloading") as progress:
            ignored = ignoring(config, client, definition.grid)
            results = download_results(client, definition, now, progress, former, ignored)
        return History(replace(results, zone=zone), config, now)

    # A limit may be at fault, which should not take a download to find out.
    limited = None if question.is_load else _with_limits(question, config, "load", config.step)
    with progress_bar("Downloading") as progress:
        trace = download_trace(client, config.selection, config.rules, config.grid, progress)
    trace = with_ignored(trace, config, client, now)
    if not former:
        patience = config.states.stale_steps * trace.step + config.states.gone_after
        present = tuple(one for one in trace.hosts if one.data_time >= now - patience)
        if not present:
            raise UserError(f"no host at {client.url} reports now; check its targets")
        trace = replace(trace, hosts=present)
    if limited:
        loads: Mapping[str, Series] = {one.host.name: one.load for one in trace.hosts}
        named = results_of(loads, trace.step, limited)
        for one in trace.hosts:
            named[one.host.name] = replace(named[one.host.name], ignored=one.ignored)
        return History(
            QueryTrace(trace.source, limited, named, 0, trace.notices, zone), config, now
        )
    trace = with_details(replace(trace, zone=zone), tasks=question.tasks, cpus=question.cpus)
    return History(trace, config, now)


def _from_file(question: Question, config: Config) -> History:
    path = question.trace_path
    assert path
    if question.is_load:
        trace = read_trace(
            path,
            tasks=question.tasks,
            cpus=question.cpus,
            step=config.step,
            time_column=question.time_column,
            host_column=question.host_column,
            value_column=question.value_column,
            timezone=question.timezone,
        )
        return History(trace, config.model_copy(update={"step": trace.step}), None)
    zone = time_zone(question.timezone)
    columns = question.time_column, question.host_column, question.value_column
    hints = Hints(*columns, zone, is_load=False)
    spacing, shift, readings, *_ = read_loads(path, config.step, hints)
    if spacing > MAX_STEP:
        raise UserError(f"{path} has a row every {format_span(spacing)}; give one a day, or more")
    definition = _with_limits(question, config, "trace", spacing)
    results = results_of(readings, spacing, definition)
    return History(QueryTrace(str(path), definition, results, shift, zone=zone), config, None)


def _with_limits(question: Question, config: Config, name: str, spacing: int) -> Definition:
    """For readings that are `spacing` seconds apart, and that no query can give again."""
    step = _fitting_step(spacing, question.horizon or HOUR)
    whole = replace(question, horizon=math.ceil((question.horizon or HOUR) / step) * step)
    # Where a step is one reading, its highest value is its mean.
    keys = {"reduce": "mean"} if step == spacing else {}
    definition = whole.defined(config, name, query=name, step=step, **keys)
    for direction in DIRECTIONS:
        if isinstance(definition.settings.limit(direction), str):
            raise UserError(
                f"--{direction}: write a number; a limit can be a query only with --query, "
                "--preset or --series"
            )
    # A definition expects a reading every five minutes, however long its step is.
    stale_steps = config.states.stale_steps * math.ceil(spacing / FINE_STEP)
    return replace(definition, states=config.states.model_copy(update={"stale_steps": stale_steps}))


def _fitting_step(finest: int, horizon: int) -> int:
    """
    >>> _fitting_step(300, 86400), _fitting_step(300, 7 * 86400), _fitting_step(7200, 7 * 86400)
    (300, 3600, 7200)
    """
    return next(step for step in (finest, FINE_STEP, HOUR) if horizon <= MAX_STEPS_AHEAD * step)
