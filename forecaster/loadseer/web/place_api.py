"""`/api/v1/place`."""

import re
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from loadseer.hosts.placement.filters import hints
from loadseer.hosts.placement.ranking import MAX_RESERVATIONS, Choice, Reservations, rank
from loadseer.hosts.placement.request import PATH, JobRequest, one_value_each
from loadseer.web.json_api import failure, success
from loadseer.web.snapshot import Display, Snapshot
from loadseer_common.errors import UserError
from loadseer_common.web import Request, Response, Route, pairs_of


def place_routes(
    latest: Callable[[], Snapshot], reservations: Reservations | None
) -> dict[str, Route]:
    def answer(request: Request, reserve: bool) -> Response:
        try:
            job, limit = _parse(request.query)
        except UserError as error:
            return failure(400, "bad_data", str(error))
        now, reservation, snapshot = time.time(), None, latest()
        hosts, display = snapshot.outlook.hosts, snapshot.display
        if not reserve:
            choices = rank(hosts, job, now, reservations.held(now) if reservations else ())
        elif reservations is None:
            cure = "start the sidecar with --web.enable-reservations"
            return failure(403, "forbidden", f"reservations are off; {cure}")
        else:
            # By then, the newest step of history holds the job in full.
            lifetime = display.grid.step + display.refresh
            choices, reservation = reservations.reserve(hosts, job, now, lifetime)
            if reservation is None:
                return _not_reserved(choices)
        ranked = [_described(choice, display, now) for choice in choices[:limit]]
        return success(
            {
                "cpus": job.cpus,
                "duration_seconds": job.seconds,
                "memory_bytes": job.memory or None,
                "user": job.user or None,
                "hosts": ranked,
                "hints": list(hints(hosts, job)),
                "reservation": reservation
                and {
                    "instance": ranked[0]["instance"],
                    "labels": ranked[0]["labels"],
                    "expiry_timestamp": round(reservation.expiry, 3),
                },
            }
        )

    return {
        PATH: lambda request: answer(request, reserve=False),
        f"POST {PATH}": lambda request: answer(request, reserve=True),
    }


def _parse(given: Mapping[str, str]) -> tuple[JobRequest, int | None]:
    query = one_value_each(pairs_of(given), "limit")
    limit = query.get("limit")
    if limit is not None and not re.fullmatch(r"[1-9][0-9]{0,8}", limit):
        raise UserError(f"limit: {limit!r} is not a number of hosts; write one like 10")
    return JobRequest.from_query(query), int(limit) if limit else None


def _not_reserved(choices: Sequence[Choice]) -> Response:
    if not choices:
        return failure(409, "unavailable", "nothing was reserved: no host matches")
    if reason := choices[0].reason:
        return failure(
            409, "unavailable", f"nothing was reserved: the best host is unfit: {reason}"
        )
    message = f"{MAX_RESERVATIONS:,} reservations are held; try again when some have expired"
    return failure(429, "too_many_requests", message)


def _described(choice: Choice, display: Display, now: float) -> dict[str, Any]:
    history = choice.outlook.history
    return {
        "instance": history.host.instance,
        "nodename": history.host.nodename,
        "labels": display.host_labels(history.host),
        "state": choice.outlook.state,
        "reason": choice.reason,
        "seconds": choice.seconds,
        "pessimistic_seconds": choice.pessimistic_seconds,
        "finish_timestamp": round(now + choice.seconds, 3),
        "model": next(iter(choice.outlook.expected_qos), None),
        "cpus": history.cpus,
        "spare_cpus": choice.spare_cpus,
        "reserved_cpus": choice.reserved_cpus,
        "spare_memory_bytes": choice.spare_memory,
        "reserved_memory_bytes": choice.reserved_memory,
        "user_threads": choice.user_threads,
        "age_seconds": round(max(now - history.data_time, 0), 1),
    }
