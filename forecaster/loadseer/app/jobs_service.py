"""`jobs serve`: keeps what is known of a cluster up to date, and answers from the latest."""

import gc
import logging
import sys
import threading
from pathlib import Path
from typing import NamedTuple

from loadseer.jobs.live.feed import Cluster, Feed
from loadseer.jobs.live.knowledge import Knowledge
from loadseer.jobs.live.log_file import LogFile
from loadseer.web import jobs_api
from loadseer.web.jobs_gauges import render_outlook, render_sources
from loadseer_common import __version__
from loadseer_common.lifecycle import wait_for
from loadseer_common.web import (
    METRICS_CONTENT_TYPE,
    Request,
    Response,
    Route,
    WebServer,
    plain_text,
)
from loadseer_common.web_body import Chunk, SharedBody

# numpy lets go of Python's lock hundreds of times in one answer. While a refresh runs, getting it
# back takes this long each time, and Python's default is 5 ms.
SWITCH_INTERVAL = 0.0001
FRONT_PAGE = f"""loadseer {__version__} follows batch jobs.

/metrics
{jobs_api.PATH}?user=ada&name=fit&cpus=8&requested=12:00:00
{jobs_api.PATH}?job=4711"""

log = logging.getLogger(__name__)


class _Snapshot(NamedTuple):
    knowledge: Knowledge
    gauges: SharedBody


class JobsService:
    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._latest = _Snapshot(Knowledge(Cluster({})), SharedBody())
        self._is_ready = self._has_died = False

    def run(self, stop: threading.Event) -> None:
        try:
            for cluster in self._feed.follow(stop):
                self.refresh(cluster)
        finally:
            self._has_died = not stop.is_set()

    def refresh(self, cluster: Cluster) -> None:
        before, gauges = self._latest
        try:
            knowledge = before.after(cluster)
            if knowledge.outlook is not before.outlook:
                gauges = SharedBody(Chunk(render_outlook(knowledge.outlook)))
        except Exception:
            log.exception("the jobs could not be worked through; the last answers stay")
            knowledge = Knowledge(cluster, before.adviser, before.outlook, before.time)
        self._latest, self._is_ready = _Snapshot(knowledge, gauges), True

    def routes(self) -> dict[str, Route]:
        def metrics(_: Request) -> Response:
            knowledge, gauges = self._latest
            return Response(render_sources(knowledge.cluster), METRICS_CONTENT_TYPE, start=gauges)

        def healthy(_: Request) -> Response:
            if self._has_died:
                return plain_text("A worker has stopped. Restart loadseer.", 503)
            return plain_text("OK")

        def ready(request: Request) -> Response:
            return healthy(request) if self._is_ready else plain_text("Reading the jobs.", 503)

        return {
            "/": lambda _: plain_text(FRONT_PAGE),
            "/metrics": metrics,
            "/-/healthy": healthy,
            "/-/ready": ready,
            jobs_api.PATH: lambda ask: jobs_api.advice_response(self._latest.knowledge, ask.query),
        }


def serve_jobs(feed: Feed, address: str, web_config: Path | None, stop: threading.Event) -> None:
    sys.setswitchinterval(SWITCH_INTERVAL)
    gc.freeze()  # or each full collection goes through all that was imported, and holds up answers
    service = JobsService(feed)
    if isinstance(feed, LogFile):  # it has been read already, so the first request can be answered
        service.refresh(feed.look())
    with WebServer(address, service.routes(), web_config, stop) as server:
        log.info("loadseer %s serves %s/", __version__, server.url)
        threading.Thread(target=service.run, args=[stop], daemon=True).start()
        wait_for(stop)
        feed.close()
