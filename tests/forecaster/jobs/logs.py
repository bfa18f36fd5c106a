"""Job logs for the tests."""

import math
from pathlib import Path

import numpy as np

from loadseer.jobs.log import Job, JobLog

FIXTURES = Path(__file__).parents[2] / "fixtures/jobs"


def job(submit, runtime, wait=0, user="ada", **fields):
    """A runtime of None is a job that still runs."""
    start = submit + wait
    end, runtime = (math.inf, math.nan) if runtime is None else (start + runtime, runtime)
    return Job("", user, submit, start, end, runtime, **fields)


def log_of(jobs):
    return JobLog.of(one._replace(id=str(number)) for number, one in enumerate(jobs, 1))


def cluster(seed, count, spread=0.3):
    """Three users with two programs each, in bursts, with ties in every kind of time."""
    rng = np.random.default_rng(seed)
    submits = rng.choice([0, 0, 60, 600, 3600], count).cumsum()
    programs = rng.integers(6, size=count)
    runtimes = 60 * np.round(3 * 2.0**programs * rng.lognormal(0, spread, count))
    return log_of(
        job(
            submit,
            runtime,
            wait=rng.choice([0, 0, 60, 1800]),
            user=f"user{program % 3}",
            name="abcdef"[program],
            cpus=2.0 ** (program // 2),
            requested=math.nan if program == 0 else 14400,
            failed=rng.random() < 0.1,
        )
        for submit, program, runtime in zip(submits, programs, runtimes, strict=True)
    )
