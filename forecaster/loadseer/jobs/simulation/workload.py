"""The jobs of a log that a simulation can replay, and the cluster that they run on."""

import math
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from loadseer.jobs.log import JobLog
from loadseer_common.errors import UserError


@dataclass(frozen=True)
class Workload:
    log: JobLog  # in order of submission; no job runs for longer than it asked
    cpus: int
    cpus_from: str  # "given", "header" or "peak"
    left_out: Counter[str]  # jobs that ran, by reason

    @classmethod
    def of(cls, log: JobLog, cpus: int | None = None, most: int | None = None) -> "Workload":
        """With `most`, only that many of the latest jobs."""
        cpus_from = "given" if cpus else "peak" if math.isnan(log.size) else "header"
        size = cpus or int(peak_cpus(log) if math.isnan(log.size) else log.size)
        faults = {
            "no requested time": np.isnan(log.requested),
            "no number of CPUs": np.isnan(log.cpus),
            f"more than {size:,} CPUs": log.cpus > size,
        }
        fit, left_out = log.ran, Counter[str]()
        for reason, has in faults.items():
            left_out[reason], fit = int((fit & has).sum()), fit & ~has
        if not fit.any():
            reasons = ", ".join(f"{reason}: {count:,}" for reason, count in (+left_out).items())
            raise UserError(
                f"no job can be simulated ({reasons}); each needs a requested time, "
                "and a number of CPUs that fits --cpus"
            )
        rows = np.flatnonzero(fit)[np.argsort(log.submit[fit], kind="stable")]
        if most and len(rows) > most:
            left_out[f"before the latest {most:,}"], rows = len(rows) - most, rows[-most:]
        log = log.take(rows)
        capped = replace(log, runtime=np.minimum(log.runtime, log.requested))
        return cls(capped, size, cpus_from, +left_out)


def peak_cpus(log: JobLog) -> float:
    """The most CPUs that were ever in use at once."""
    held = log.take((log.ran | log.running) & ~np.isnan(log.cpus))
    ends = np.fmin(held.start + held.runtime, held.end)  # a suspended job gives its CPUs back
    changes = np.concatenate([-held.cpus, held.cpus])
    order = np.argsort(np.concatenate([ends, held.start]), kind="stable")
    return float(changes[order].cumsum().max(initial=0))
