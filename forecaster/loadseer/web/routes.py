"""The routes of `serve` and `up`. None of them waits for a feed or a forecast."""

from collections.abc import Callable

from loadseer.hosts.placement.ranking import Reservations
from loadseer.web.gauges import render_status
from loadseer.web.json_api import forecast_response
from loadseer.web.page.runbook import runbook_response
from loadseer.web.page.views import page_response
from loadseer.web.place_api import place_routes
from loadseer.web.series_api import series_response
from loadseer.web.snapshot import Snapshot
from loadseer_common.errors import UserError
from loadseer_common.web import METRICS_CONTENT_TYPE, Request, Response, Route, plain_text


def routes(
    latest: Callable[[], Snapshot],
    workers_run: Callable[[], bool],
    reservations: Reservations | None = None,
    reload: Callable[[], None] | None = None,
) -> dict[str, Route]:
    def metrics(_: Request) -> Response:
        snapshot = latest()
        return Response(render_status(snapshot), METRICS_CONTENT_TYPE, start=snapshot.all_gauges)

    def probe(_: Request) -> Response:
        return (
            plain_text("OK")
            if workers_run()
            else plain_text("A worker has stopped. Restart loadseer.", 503)
        )

    def reload_config(_: Request) -> Response:
        if reload is None:
            return plain_text(
                "Reloading over HTTP is off. `serve` has --web.enable-lifecycle.", 403
            )
        try:
            reload()
        except UserError:  # its words may quote the file, which callers need not see
            return plain_text(
                "The config is broken, so it was not reloaded. The log has the cause.", 500
            )
        return plain_text("OK")

    return {
        "/": lambda request: page_response(latest(), request.query, reservations),
        "/runbook": lambda _: runbook_response(),
        "/metrics": metrics,
        "/-/healthy": probe,
        "/-/ready": probe,
        "POST /-/reload": reload_config,
        "/api/v1/forecast": lambda request: forecast_response(latest(), request.query),
        "/api/v1/series": lambda request: series_response(latest(), request.query),
        **place_routes(latest, reservations),
    }
