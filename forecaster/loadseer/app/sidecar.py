"""What `serve` is made of under a config, at its start and after each reload."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from loadseer.app.config import Config
from loadseer.app.series_service import SeriesSetup
from loadseer.app.service import Service, Setup
from loadseer.hosts.archive import Archive
from loadseer.hosts.feed import NoHosts
from loadseer.hosts.prometheus.feed import PrometheusFeed
from loadseer.hosts.prometheus.reuse import gather, keep_what_applies, state_name
from loadseer.hosts.prometheus.shards import Shard
from loadseer.prometheus.client import Client
from loadseer.prometheus.ignoring import IgnoredTimes, Ignoring, nothing_ignored, spacing_for
from loadseer.queries.definition import Definition
from loadseer.queries.feed import QueryFeed
from loadseer.queries.state import state_path
from loadseer.series.labelled import Grid
from loadseer.series.store import NewerStateError
from loadseer_common.errors import UserError

log = logging.getLogger(__name__)


class Sidecar:
    def __init__(
        self, config: Config, reread: Callable[[], Config], shard: Shard, state_dir: Path | None
    ) -> None:
        self._reread = reread
        self._shard = shard
        self._state_dir = state_dir
        self._reloading = threading.Lock()
        self._ignored: dict[tuple[str, int], IgnoredTimes] = {}  # by query and spacing
        self.service = Service(self._setup(config, Client(config.prometheus)))
        self.service.report(config_last_reload_successful=True)

    def reload(self) -> None:
        """Raises `UserError` for a broken config, which changes nothing."""
        with self._reloading, self._reporting_failure():
            config = self._reread()
            client = Client(config.prometheus)
            self.service.report(config_last_reload_successful=True)
            self.service.change(partial(self._replacement, config, client))

    def _replacement(self, config: Config, client: Client, before: Setup) -> Setup:
        with suppress(UserError), self._reporting_failure():
            before = self._setup(config, client, before)
            log.info("the config is reloaded")
        return before

    @contextmanager
    def _reporting_failure(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # not even a file that trips up its reader may stop us
            log.error("the config is not reloaded, and the last good one stays: %s", error)
            self.service.report(config_last_reload_successful=False)
            raise UserError(error) from None

    def _setup(self, config: Config, client: Client, before: Setup | None = None) -> Setup:
        series = [self._series_setup(config, one) for one in config.definitions.values()]
        if config.source == "none":
            return Setup(config, NoHosts(), series=series)
        if warning := config.export.warning:
            log.warning("%s", warning)
        if before and before.config.source == "none":
            before = None
        selection, archive = config.selection, Archive()
        ignoring = self._ignoring(config, config.grid)
        path = self._state_dir and self._state_dir / state_name(selection, config.step, self._shard)
        running = before if before and before.config.step == config.step else None
        try:
            if path and not (running and running.state_file == path):
                archive = gather(path, selection, but=running.state_file if running else None)
        except NewerStateError as error:
            log.warning("%s. Until then, history comes from Prometheus and is not kept", error)
            path = None
        if running:  # nothing fails from here on
            stored, archive = archive, running.feed.archive()
            if running.config.selection != selection:
                log.info("%s", keep_what_applies(archive, running.config.selection, selection))
            archive.absorb(stored)
        archive.selection = selection.model_dump_json(exclude_defaults=True)
        settings = selection, config.rules, config.grid, config.display.refresh
        feed = PrometheusFeed(client, *settings, archive, self._shard, ignoring)
        return Setup(config, feed, path, series)

    def _ignoring(self, config: Config, grid: Grid) -> Ignoring:
        if not config.calendar.ignore:
            return nothing_ignored
        key = config.calendar.ignore, spacing_for(grid)
        if key not in self._ignored:
            self._ignored[key] = IgnoredTimes(*key, self._state_dir)
        return self._ignored[key].reader(Client(config.prometheus), grid)

    def _series_setup(self, config: Config, definition: Definition) -> SeriesSetup:
        # Its own client, since one that is told to wait would hold up the others.
        client, ignoring = Client(config.prometheus), self._ignoring(config, definition.grid)
        feed = partial(QueryFeed, client, definition, shard=self._shard, ignoring=ignoring)
        path = self._state_dir and state_path(self._state_dir, definition, self._shard)
        refresh = min(config.refresh, definition.grid.step)
        return SeriesSetup(definition, config.predictor, refresh, feed, path)
