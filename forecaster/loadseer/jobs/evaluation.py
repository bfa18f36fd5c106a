"""Replay a log through the predictors, and score them with the walltime paper's metrics."""

import csv
import math
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TextIO

import numpy as np

from loadseer.jobs import rules
from loadseer.jobs.auto.history import IndexedLog
from loadseer.jobs.auto.predictor import JobModel, Progress
from loadseer.jobs.log import JobLog
from loadseer.jobs.readers import swf
from loadseer.jobs.safe_time import all_times, replayed
from loadseer.models.weights import Weights
from loadseer.series.arrays import Floats, Ints, ratio
from loadseer.text.tables import spreadsheet_text

LOOKS_AHEAD = "alea_published"
PREDICTORS = ("requested", "alea", LOOKS_AHEAD, "last2", "auto")


@dataclass(frozen=True)
class RuntimePredictions:
    """An entry for each job scored."""

    rows: Ints
    actual: Floats
    predicted: Floats
    limit: Floats | None
    time: Floats | None  # the advised --time; NaN where there is none
    seconds: float  # of processor time, for them all


@dataclass(frozen=True)
class RuntimeScores:
    scored: int
    mae: float
    medae: float
    overestimates: int
    underestimates: int
    processing_seconds: float
    looks_ahead: bool
    limit_holds: float = math.nan  # the share of jobs that ended within their limit
    limit_saves: float = math.nan  # the share of the requested time; below 0 if limits are longer
    requests_hold: float = math.nan  # the share of jobs with a request that ended within it
    time_kills: float = math.nan  # the share of jobs with a request that outlast a shorter --time
    time_saves: float = math.nan  # the share of the requested time that shorter ones give back
    time_lengthens: float = math.nan  # the share of jobs with a request that are told to ask more


def predict_all(
    log: JobLog, name: str, progress: Progress | None = None, weights: Weights | None = None
) -> RuntimePredictions:
    began, scored, limit, advised = time.process_time(), log.ran, None, None
    if name == "auto":
        history, rows = IndexedLog(log), np.arange(len(log))
        model = JobModel(history, weights)
        table = model.table(rows, progress)
        predicted, limit = model.median_and_limit(rows, table)
        limit, advised = (
            limit[scored],
            replayed(log, rows, all_times(history, rows, table))[0][scored],
        )
    elif name == LOOKS_AHEAD:
        # All of SWF's rows, even where the runtime is -1. Other formats list unfinished jobs.
        scored = log.finished | (log.format == swf.FORMAT)
        predicted = np.zeros(len(log))
        predicted[scored] = rules.alea_published(log.take(scored))
    else:
        predicted = rules.RULES[name](rules.Recent.of_all(log))
    actual, seconds = rules.as_written(log.runtime[scored]), time.process_time() - began
    return RuntimePredictions(
        np.flatnonzero(scored), actual, predicted[scored], limit, advised, seconds
    )


def score(log: JobLog, name: str, predictions: RuntimePredictions) -> RuntimeScores:
    actual, limit, advised = predictions.actual, predictions.limit, predictions.time
    error = predictions.predicted - actual
    of_limit = {}
    if limit is not None and advised is not None:
        request = log.requested[predictions.rows]
        asked = ~np.isnan(request)
        whole = ~log.timed_out[predictions.rows]  # no limit is known to do for one that timed out
        kills = (advised < request) & ((actual > advised) | ~whole)
        shorter = np.fmin(advised, request)[asked]
        of_limit = {
            "limit_holds": float((whole & (actual <= limit)).mean()),
            "limit_saves": 1 - float(ratio(limit[asked].sum(), request[asked].sum())),
            "requests_hold": float(ratio((whole & (actual <= request)).sum(), asked.sum())),
            "time_kills": float(ratio(kills.sum(), asked.sum())),
            "time_saves": 1 - float(ratio(shorter.sum(), request[asked].sum())),
            "time_lengthens": float(ratio((advised > request).sum(), asked.sum())),
        }
    return RuntimeScores(
        scored=len(error),
        mae=float(np.abs(error).mean()),
        medae=float(np.median(np.abs(error))),
        overestimates=int((error > 0).sum()),
        underestimates=int((error < 0).sum()),
        processing_seconds=predictions.seconds,
        looks_ahead=name == LOOKS_AHEAD,
        **of_limit,
    )


def write_predictions(file: TextIO, log: JobLog, results: Mapping[str, RuntimePredictions]) -> None:
    writer = csv.writer(file)
    writer.writerow(("predictor", "job", "actual", "predicted", "limit", "time"))
    for name, result in results.items():
        unknown = np.full(len(result.rows), np.nan)
        columns = [result.actual, result.predicted]
        columns += [unknown if one is None else one for one in (result.limit, result.time)]
        for job, *seconds in zip(log.id[result.rows], *columns, strict=True):
            cells = ["" if math.isnan(value) else f"{value:.12g}" for value in seconds]
            writer.writerow([name, spreadsheet_text(job), *cells])
