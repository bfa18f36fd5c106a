"""`/api/v1/jobs/advice`."""

import re
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from loadseer.jobs.advice import Advice, Adviser
from loadseer.jobs.live.knowledge import Knowledge
from loadseer.jobs.log import Job
from loadseer.jobs.reports import advice_fields
from loadseer.jobs.rules import RULES
from loadseer.jobs.safe_time import confidence_of
from loadseer.jobs.times import seconds_of
from loadseer.web.json_api import failure, success
from loadseer_common.errors import UserError
from loadseer_common.web import Response, pairs_of

PATH = "/api/v1/jobs/advice"
MAX_TEXT = 1024  # characters, as in Slurm's longest job name
MAX_JOBS = 100  # in one question


def _cpus(text: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,8}", text):
        raise ValueError(f"{text!r} is not a number of CPUs; write one like 8")
    return int(text)


def _predictor(text: str) -> str:
    if text not in (*RULES, "auto"):
        raise ValueError(f"{text!r} is not a predictor; there are {', '.join(RULES)} and auto")
    return text


PARAMETERS: Mapping[str, Callable[[str], object]] = {
    **dict.fromkeys(["user", "name", "queue", "job"], str),
    **dict.fromkeys(["requested", "age"], seconds_of),
    "cpus": _cpus,
    "confidence": confidence_of,
    "predictor": _predictor,
}


def advice_response(knowledge: Knowledge, query: Mapping[str, str]) -> Response:
    try:
        jobs, asked = _parse(query)
        if knowledge.adviser is None:
            return failure(503, "unavailable", "no jobs have been read yet; the log says why")
        answers = _advise(knowledge.adviser, jobs, asked)
    except UserError as error:
        return failure(400, "bad_data", str(error).replace("--job ", "job= "))
    user, predictor = asked.get("user"), asked.get("predictor", "auto")
    age = {"data_age_seconds": round(max(time.time() - knowledge.time, 0), 1)}
    objects = [advice_fields(_as_seen_by(user, advice), predictor) | age for advice in answers]
    return success(objects if len(objects) > 1 else objects[0])


def _parse(query: Mapping[str, str]) -> tuple[list[str], dict[str, Any]]:
    """The ids given as `job`, and the other parameters."""
    jobs: list[str] = []
    asked: dict[str, Any] = {}
    for name, text in pairs_of(query):
        if name not in PARAMETERS:
            raise UserError(f"{name!r} is not a parameter; there are {', '.join(PARAMETERS)}")
        if len(text) > MAX_TEXT:
            raise UserError(f"{name}: over {MAX_TEXT:,} characters")
        if not text:  # a form or a script leaves blank what it does not know
            continue
        try:
            value = PARAMETERS[name](text)
        except ValueError as error:
            raise UserError(f"{name}: {error}") from None
        if name == "job":
            jobs.append(text)
        elif asked.setdefault(name, value) != value:
            raise UserError(f"{name}: it has two values; only job= may be repeated")
    if len(jobs) > MAX_JOBS:
        raise UserError(f"job: given {len(jobs):,} times; ask about {MAX_JOBS} at most")
    return jobs, asked


def _advise(adviser: Adviser, jobs: list[str], asked: dict[str, Any]) -> list[Advice]:
    if not jobs and "user" in asked:
        return [adviser.on_new(**asked)]
    if jobs and asked.keys() <= {"predictor", "confidence"}:
        return [adviser.on_listed(job, **asked) for job in jobs]
    raise UserError("describe a job with user=, or name a running or waiting one with job= alone")


def _as_seen_by(user: str | None, advice: Advice) -> Advice:
    """Whoever asks by a job's id may be anyone, and so sees no name at all."""

    def shown(job: Job) -> Job:
        return job if job.user == user else job._replace(name="")

    like_jobs = [replace(like, job=shown(like.job)) for like in advice.like_jobs]
    return replace(advice, job=shown(advice.job), like_jobs=like_jobs)
