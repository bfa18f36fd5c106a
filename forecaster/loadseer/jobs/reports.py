"""Scores and advice, as text and as JSON."""

import math
import textwrap
from collections.abc import Mapping
from dataclasses import asdict

from pydantic_core import to_json

from loadseer.jobs.advice import Advice
from loadseer.jobs.evaluation import LOOKS_AHEAD, RuntimeScores
from loadseer.jobs.log import Job, JobLog
from loadseer.jobs.readers.any_format import unscored
from loadseer.jobs.times import slurm_time
from loadseer.text.tables import aligned


def scores_as_json(log: JobLog, scores: Mapping[str, RuntimeScores]) -> str:
    predictors = {name: asdict(figures) for name, figures in scores.items()}
    return as_json(
        {"jobs": int(log.finished.sum()), "skipped": unscored(log), "predictors": predictors}
    )


def scores_as_text(log: JobLog, scores: Mapping[str, RuntimeScores]) -> str:
    table = [["predictor", "jobs", "MAE s", "MedAE s", "over", "under", "CPU s"]]
    for name, figures in scores.items():
        counts = (figures.overestimates, figures.underestimates)
        table.append(
            [
                name + " *" * figures.looks_ahead,
                *(f"{value:,.0f}" for value in (figures.scored, figures.mae, figures.medae)),
                *(f"{count / figures.scored:.0%}" for count in counts),
                f"{figures.processing_seconds:.2f}",
            ]
        )
    notes = []
    if LOOKS_AHEAD in scores:
        notes.append("* For comparison with the paper only: it uses jobs that had not ended yet.")
    if "auto" in scores:
        notes += _of_limits(scores["auto"], int((log.ran & log.timed_out).sum()))
    parts = [_what_was_read(log), aligned(table), *(textwrap.fill(note, 96) for note in notes)]
    return "\n\n".join(parts)


def _what_was_read(log: JobLog) -> str:
    lines = [f"Finished jobs: {log.finished.sum():,} ({log.format})"]
    if instant := (log.runtime == 0).sum():
        lines.append(f"Not scored, with a runtime of 0: {instant:,}")
    lines += [f"Skipped, {reason}: {count:,}" for reason, count in unscored(log).most_common()]
    return "\n".join(lines)


def _of_limits(auto: RuntimeScores, timeouts: int) -> list[str]:
    text = f"auto's 90% limit held for {auto.limit_holds:.1%} of the jobs."
    if timeouts:
        text += f" It cannot have held for the {timeouts:,} that ended in a timeout."
    if math.isnan(auto.limit_saves):
        return [text]
    change = f"{abs(auto.limit_saves):.0%} {'less' if auto.limit_saves > 0 else 'more'}"
    return [
        f"{text} It asks for {change}"
        f" time than the requests, which held for {auto.requests_hold:.1%}.",
        f"The advised --time would have given back {auto.time_saves:.1%} of the requested time, and"
        f" killed {auto.time_kills:.2%} of the jobs. It tells {auto.time_lengthens:.1%} to ask for"
        " more.",
    ]


def advice_fields(advice: Advice, predictor: str) -> dict[str, object]:
    """An unknown number is NaN, which `as_json` writes as null."""
    job, running = advice.job, advice.running
    return dict(
        predictor=predictor,
        **_described(job),
        expected_seconds=advice.expected,
        limit_seconds=advice.limit,
        time=None if math.isnan(advice.time) else slurm_time(advice.time),
        age_seconds=advice.age if running else None,
        left_seconds=advice.expected - advice.age if running else None,
        limit_left_seconds=advice.limit - advice.age if running else None,
        past_jobs=[
            _described(like.job)
            | {"seconds": like.seconds, "state": _state(like.job), "weight": round(like.weight, 4)}
            for like in advice.like_jobs
        ],
        notes=advice.notes,
    )


def advice_as_text(advice: Advice) -> str:
    job, age = advice.job, advice.age
    figures = {
        "Job": _printable(job.id),
        "User": _printable(job.user),
        "Name": _printable(job.name),
        "Queue": _printable(job.queue),
        "CPUs": _cpus(job),
        "Requested": slurm_time(job.requested),
        "Has run for": slurm_time(age if advice.running else math.nan),
        "Expected runtime": slurm_time(advice.expected),
        "90% end within": slurm_time(advice.limit),
    }
    if advice.running:
        figures["Expected time left"] = slurm_time(advice.expected - age)
        figures["90% have left at most"] = slurm_time(advice.limit - age)
    elif not math.isnan(advice.time):
        figures["Ask for"] = f"--time={slurm_time(advice.time)}"
    parts = [aligned([[label, text] for label, text in figures.items() if text != "-"])]
    if advice.like_jobs:
        table = [["past job", "user", "name", "CPUs", "requested", "ran", "state", "weight"]]
        for like in advice.like_jobs:
            past = like.job
            texts = map(_printable, (past.id, past.user, past.name))
            times = map(slurm_time, (past.requested, like.seconds))
            table.append([*texts, _cpus(past), *times, _state(past), f"{like.weight:.0%}"])
        parts.append(aligned(table))
    notes = (textwrap.fill(_printable(note), 96, break_on_hyphens=False) for note in advice.notes)
    return "\n\n".join(filter(None, [*parts, "\n".join(notes)]))


def _described(job: Job) -> dict[str, object]:
    texts = {"job": job.id, "user": job.user, "name": job.name, "queue": job.queue}
    known = {field: text or None for field, text in texts.items()}
    return {**known, "cpus": job.cpus, "requested_seconds": job.requested}


def _state(job: Job) -> str:
    if math.isinf(job.end):
        return "running"
    return "timeout" if job.timed_out else "failed" if job.failed else "completed"


def _cpus(job: Job) -> str:
    return "-" if math.isnan(job.cpus) else f"{job.cpus:.0f}"


def _printable(text: str) -> str:
    r"""Any user can name a job, and a terminal obeys control characters.

    >>> _printable("a\x1b[2J"), _printable("")
    ('a?[2J', '-')
    """
    return "".join(char if char.isprintable() else "?" for char in text) or "-"


def as_json(fields: object) -> str:
    return to_json(fields, indent=2, inf_nan_mode="null").decode()
