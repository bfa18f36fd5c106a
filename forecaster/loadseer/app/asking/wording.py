"""An answer as sentences, as a table, and as JSON."""

import math
import textwrap
from collections import Counter
from datetime import UTC, datetime

from pydantic_core import to_json

from loadseer.app.asking.answer import Answer
from loadseer.queries.outlook import Crossing, ResultOutlook
from loadseer.queries.trace import title_of
from loadseer.text.prose import UNKNOWN, chance, counted, duration, period, printable, quantity
from loadseer.text.tables import Rows
from loadseer.web.series_api import result_fields

MOST_ROWS = 20
WIDTH = 96
STALE, WARMING_UP, NO_RECORD = "stale", "warming up", "no track record"


def scope(answer: Answer) -> str:
    definition = answer.definition
    source = answer.source if answer.is_of_file else f"{title_of(definition)} at {answer.source}"
    start = "its end, " if answer.is_of_file else ""
    return (
        f"{source}: {_count(answer, len(answer.results))}, for the next "
        f"{period(definition.grid.horizon)} from {start}{_moment(answer, answer.now)}"
    )


def headline(answer: Answer) -> str:
    """What passes its limit first, when, and how surely."""
    within = f"within the next {period(answer.definition.grid.horizon)}"
    fresh = {n: one for n, one in answer.results.items() if one.state(answer.now) != "stale"}
    crossings = {name: first for name, one in fresh.items() if (first := one.first_crossing)}
    if not fresh:
        return "Nothing can be said, as all the data is stale."
    if not crossings:
        cure = "--cpus gives one for overload" if answer.is_load else "--above or --below sets one"
        return f"There is no limit to pass: {cure}. The highest come first."
    past = [name for name, one in crossings.items() if one.is_past]
    coming = [n for n, one in crossings.items() if not one.is_past and not math.isnan(one.time)]
    sentences = []
    if past:
        others = f", and {_more_are(len(past) - 1)} past a limit too" if past[1:] else ""
        sentences.append(f"{past[0]} is {_limit(answer, crossings[past[0]])} now{others}.")
    if coming:
        name, first = coming[0], crossings[coming[0]]
        doubt = f" ({remark})" if (remark := remark_on(answer, fresh[name])) else ""
        sentences.append(
            f"{name} is expected to go {_limit(answer, first)} {_when(answer, first)}, at "
            f"{_moment(answer, first.time)}. The chance that it does {within} is "
            f"{_chance(first)}{doubt}."
        )
        if coming[1:]:
            sentences.append(f"{_more_are(len(coming) - 1)} expected to follow.")
    elif len(past) < len(crossings):
        name, first = next((n, one) for n, one in crossings.items() if not one.is_past)
        sentences.append(f"Nothing {'else ' if past else ''}is expected to pass a limit {within}.")
        if first.chance_by(-1) >= 0.05:
            sentences.append(f"The likeliest is {name}, with a chance of {_chance(first)}.")
    return " ".join(sentences)


def outcome(answer: Answer, result: ResultOutlook) -> str:
    crossing = result.first_crossing
    if result.state(answer.now) == "stale":
        return f"No value since {_moment(answer, result.history.data_time)}"
    if crossing is None:
        return "No limit"
    limit, odds = _limit(answer, crossing), _chance(crossing)
    if crossing.is_past:
        return f"Already {limit}"
    if math.isnan(crossing.time):
        return f"Not expected to go {limit}: the chance is {odds}"
    return f"Goes {limit} {_when(answer, crossing)}: the chance is {odds}"


def remark_on(answer: Answer, result: ResultOutlook) -> str:
    state = result.state(answer.now)
    if state != "ok":
        return STALE if state == "stale" else WARMING_UP
    return "" if result.projection and result.projection.trials else NO_RECORD


def table(answer: Answer, most: int) -> Rows:
    """Without the columns that say nothing."""
    noun, present = "host" if answer.is_load else "series", "last" if answer.is_of_file else "now"
    rows = [[noun, present, "limit", "passes", "chance", "forecast", "80% band", "note"]]
    rows += [_row(answer, *pair) for pair in answer.most_urgent(most)]
    said = [
        any(cell not in ("", UNKNOWN) for cell in cells) for _, *cells in zip(*rows, strict=True)
    ]
    return [[cell for cell, is_said in zip(row, said, strict=True) if is_said] for row in rows]


def _row(answer: Answer, name: str, result: ResultOutlook) -> list[str]:
    def figure(value: float) -> str:
        return quantity(value, answer.definition.settings.unit)

    crossing, projection = result.first_crossing, result.projection
    limit = _limit(answer, crossing) if crossing else UNKNOWN
    remark = remark_on(answer, result)
    if remark == STALE:
        age = duration(answer.now - result.history.data_time)
        return [name, UNKNOWN, limit, *[UNKNOWN] * 4, f"{STALE}: no value for {age}"]
    passing = [_when(answer, crossing), _chance(crossing)] if crossing else [UNKNOWN] * 2
    extreme = [UNKNOWN] * 2
    if projection:
        way, (lower, median, upper) = "up", projection.peak
        if crossing and crossing.direction == "below":
            band = projection.bands[answer.definition.judged_on("below")]
            way, (lower, median, upper) = "down", band.min(axis=1)
        extreme = [f"{way} to {figure(median)}", f"{figure(lower)} to {figure(upper)}"]
    return [name, figure(result.history.present), limit, *passing, *extreme, remark]


def notes(answer: Answer) -> list[str]:
    """These count the rows that a table leaves out, too."""
    remarks = Counter(remark_on(answer, result) for result in answer.results.values())
    grid, states = answer.definition.grid, answer.definition.states
    meanings = {
        STALE: "The newest value is too old to go on.",
        WARMING_UP: f"With less than {duration(states.warm_up_steps * grid.step)} of history, "
        "a forecast is a guess.",
        NO_RECORD: "There is too little history for two trials of this horizon, so nothing "
        "shows how good the forecast is.",
    }
    found = [f"Warning: {notice}." for notice in answer.notices]
    for remark, meaning in meanings.items():
        if remarks[remark]:
            found.append(f"{remark.capitalize()}: {_count(answer, remarks[remark])}. {meaning}")
    free = sum(not result.crossings for result in answer.results.values())
    if 0 < free < len(answer.results):
        found.append(f"No limit: {_count(answer, free)}.")
    return [*found, *answer.notes]


def left_out(answer: Answer, shown: int) -> str:
    hidden = len(answer.results) - shown
    return f"The list leaves out {hidden:,} more; --json has them all." if hidden > 0 else ""


def as_text(answer: Answer) -> str:
    def wrapped(*lines: str) -> str:
        return "\n".join(
            textwrap.fill(printable(line), WIDTH, break_long_words=False, break_on_hyphens=False)
            for line in lines
            if line
        )

    rows = [list(map(printable, row)) for row in table(answer, MOST_ROWS)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    small_print = wrapped(left_out(answer, MOST_ROWS), *notes(answer))
    parts = [wrapped(scope(answer)), wrapped(headline(answer)), "\n".join(lines), small_print]
    return "\n\n".join(filter(None, parts))


def as_json(answer: Answer) -> str:
    """As /api/v1/series answers, with each result's name."""
    data = [
        {"name": name, **result_fields(answer.definition, result, answer.now)}
        for name, result in answer.results.items()
    ]
    warnings = {"warnings": answer.notices} if answer.notices else {}
    fields = {"status": "success", "data": data, **warnings}
    return to_json(fields, indent=2, inf_nan_mode="null").decode()


def _count(answer: Answer, count: int) -> str:
    return counted(count, "host") if answer.is_load else f"{count:,} series"


def _more_are(count: int) -> str:
    return f"{count:,} more {'is' if count == 1 else 'are'}"


def _limit(answer: Answer, crossing: Crossing) -> str:
    return f"{crossing.direction} {quantity(crossing.limit, answer.definition.settings.unit)}"


def _when(answer: Answer, crossing: Crossing) -> str:
    if crossing.is_past:
        return "already"
    seconds = crossing.seconds_from(answer.now)
    return UNKNOWN if math.isnan(seconds) else f"in {duration(seconds)}"


def _chance(crossing: Crossing) -> str:
    return UNKNOWN if crossing.is_past else chance(crossing.chance_by(-1))


def _moment(answer: Answer, time: float) -> str:
    return f"{datetime.fromtimestamp(time, answer.zone or UTC):%Y-%m-%d %H:%M %Z}"
