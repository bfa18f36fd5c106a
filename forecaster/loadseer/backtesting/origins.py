"""Which past moments to forecast from, where the user lists none."""

import math
from pathlib import Path

import numpy as np

from loadseer.backtesting.recording import Origins, Recording
from loadseer.files.table import Table
from loadseer.files.times import read_times
from loadseer.hosts.between_steps import Progress
from loadseer.series.arrays import Ints
from loadseer.series.labelled import Grid
from loadseer.text.prose import format_span
from loadseer_common.errors import UserError

TEST_SECONDS, TEST_HORIZONS = 7 * 86400, 28  # the longer of the two is scored
FORECASTS = 8000  # for each predictor; about a minute for all of them together
MOMENTS = 700  # the most origins for a host: each costs a call, however few hosts share it
LONG_FORECAST = 24  # steps; one that is longer counts as several


def pick_origins(
    recording: Recording, every: int | None = None, progress: Progress = lambda done, total: None
) -> Origins:
    """Evenly spread over each one's last week, or over the later half of a shorter history."""
    grid = recording.grid
    places = range(len(recording.names))
    candidates = [scorable_steps(recording, place) for place in places]
    if not any(map(len, candidates)):
        longest = max(int(np.isfinite(recording.values(one).values).sum()) for one in places)
        raise UserError(_why_there_are_none(recording, longest))
    if not every:
        every = _affordable_spacing(recording, list(map(len, candidates)))
    elif recording.finest == grid.step:
        every = math.ceil(every / grid.step) * grid.step
    origins = []
    for place, indices in enumerate(candidates):
        if len(indices):
            times = _multiples(max(every, recording.finest), indices, grid.step)
            origins += [(place, time) for time in times.tolist() or [int(indices[-1]) * grid.step]]
    return sorted(set(recording.as_served(origins, progress)))


def forecast_size(grid: Grid) -> float:
    return max(grid.steps_ahead / LONG_FORECAST, 1)


def _affordable_spacing(recording: Recording, steps: list[int]) -> int:
    """In seconds, for so many steps of each host. It meets every part of a step equally often."""
    step, pace = recording.grid.step, recording.pace
    cost = forecast_size(recording.grid)
    spacing = math.ceil(cost * max(sum(steps) / FORECASTS, max(steps) / MOMENTS) * (step / pace))
    # Or every origin would fall on the same few minutes.
    while math.gcd(spacing, 6 * step // math.gcd(step, pace)) > 1:
        spacing += 1
    return spacing * pace


def _multiples(every: int, indices: Ints, step: int) -> Ints:
    """The times at these places on the grid, or in the step after one, up to the last."""
    times = np.arange(-(-indices[0] * step // every) * every, indices[-1] * step + 1, every)
    return times[np.isin(times // step, indices)]


def _why_there_are_none(recording: Recording, longest: int) -> str:
    (step, steps, *_), source = recording.grid, recording.trace.source
    needed = recording.warm_up_steps + steps
    if longest >= needed:
        return (
            f"{source} cannot be scored: its values are further apart than the horizon of "
            f"{format_span(steps * step)}; give a longer --horizon"
        )
    cure = "give more history" + (", or a shorter --horizon" if steps > 1 else "")
    return (
        f"{source} is too short to score: it needs {format_span(needed * step)} of one "
        f"{recording.words.one} ({recording.warm_up_steps} steps to go on and {steps} to check "
        f"against, of {step} s each), and has {format_span(longest * step)}; {cure}"
    )


def scorable_steps(recording: Recording, place: int) -> Ints:
    """The recent ones with a value, enough history before, and a value to check against after."""
    series, grid, warm_up_steps = recording.values(place), recording.grid, recording.warm_up_steps
    known, steps = np.isfinite(series.values), grid.steps_ahead
    so_far = known.cumsum()
    usable = known[:-steps] & (so_far[:-steps] >= warm_up_steps)
    places = np.flatnonzero(usable & (so_far[steps:] > so_far[:-steps]))
    period = max(TEST_SECONDS // grid.step, TEST_HORIZONS * steps)
    recent = max(min(period, len(places) // 2), 2 * steps)
    return series.first + places[-recent:]


def read_origins(
    path: Path, recording: Recording, progress: Progress = lambda done, total: None
) -> Origins:
    trace, step, noun = recording.trace, recording.grid.step, recording.words.one
    table = Table.with_columns(path, ("host", "origin"))
    places = {name: place for place, name in enumerate(recording.names)}
    lines: dict[tuple[int, int], int] = {}
    times = read_times(table, "origin", trace.zone).seconds
    for (line, host), time in zip(table.cells("host"), times, strict=True):
        if host not in places:
            raise table.error(line, f"{trace.source} has no values for a {noun} named {host!r}")
        origin, series = int(time) + trace.shift, recording.values(places[host])
        if origin % step and recording.finest == step:
            raise table.error(line, _inside_a_step(recording, origin))
        if not series.first * step <= origin <= series.last * step:
            raise table.error(line, f"{time:.0f} is outside the history of {host!r}; remove it")
        lines.setdefault((places[host], origin), line)
    if not lines:
        raise UserError(f"{path} lists no origins; add rows of host,origin")
    for listed, served in zip(lines, recording.as_served(list(lines), progress), strict=True):
        if listed != served:
            raise table.error(lines[listed], _inside_a_step(recording, listed[1]))
    return sorted(lines)


def _inside_a_step(recording: Recording, origin: int) -> str:
    step, time = recording.grid.step, recording.time_of(origin)
    cure = ", or give history with a sample between the two" if recording.is_load else ""
    return (
        f"{time} falls inside a step of {step} s; the step before ends at {time - origin % step}. "
        f"List that time{cure}"
    )
