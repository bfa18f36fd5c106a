"""Forecasts are published first. Track records follow, and are kept across a restart."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from loadseer.app import service as service_module
from loadseer.app.service import Service, Setup
from loadseer.engine import kept_trials
from loadseer.engine.budget import Budget
from loadseer.hosts.feed import NoHosts, Poll
from loadseer.hosts.state import load_archive
from tests.builders import NOW, busy_host, config, history
from tests.programs import ROOT

PENDING = b"loadseer_forecast_track_record_pending"


class Fleet(NoHosts):
    def __init__(self):
        (load, runs), (other, _) = busy_host(0), busy_host(1)
        self.hosts = history(load, "a", tasks=runs, cpus=2), history(other, "b", cpus=2)

    def poll(self, now, time_is_left):
        return Poll(self.hosts)


def cycle(service, monkeypatch, seconds=np.inf):
    monkeypatch.setattr(service_module, "Budget", lambda _: Budget(seconds))
    service.cycle(NOW)
    return service.snapshot.gauges.data


def started(folder=None, fleet=None):
    settings = config(history="3d", compare=[], timezone="Europe/Berlin")
    return Service(Setup(settings, fleet or Fleet(), folder and folder / "state.npz"))


def test_a_record_is_filled_in_over_cycles_and_ends_as_if_made_at_once(monkeypatch):
    service = started()
    first = cycle(service, monkeypatch, 0)
    assert first.count(b"\n" + PENDING) == 2
    assert first.count(b"\nloadseer_forecast_load{") == 2 * 3 * 13
    assert b"relative_error_ratio{" not in first
    partly = cycle(service, monkeypatch, 1e-9)  # enough for one batch of trials
    assert partly.count(b"\n" + PENDING) == 2
    whole = cycle(service, monkeypatch)
    assert PENDING not in whole
    assert whole == cycle(started(), monkeypatch)


def test_a_host_whose_older_history_is_still_to_come_is_marked(monkeypatch):
    fleet = Fleet()
    fleet.hosts = fleet.hosts[0], replace(fleet.hosts[1], is_fetched=False)
    lines = cycle(started(fleet=fleet), monkeypatch).splitlines()
    assert [line for line in lines if line.startswith(PENDING)] == [PENDING + b'{instance="b"} 1.0']


def test_history_that_has_just_come_is_published_before_its_trials(monkeypatch):
    fleet, budgets = Fleet(), []
    polls = (
        Poll(fleet.hosts, is_complete=is_complete) for is_complete in (False, False, True, True)
    )
    monkeypatch.setattr(fleet, "poll", lambda *_: next(polls))
    monkeypatch.setattr(service_module, "Budget", lambda given: budgets.append(given) or Budget(0))
    service = started(fleet=fleet)
    assert [service.cycle(NOW) for _ in range(4)] == [True, False, True, True]  # goes on at once
    assert budgets == [0, 2, 2, 20]


def test_a_restart_needs_no_time_for_its_records(tmp_path, monkeypatch):
    whole = cycle(started(tmp_path), monkeypatch)
    assert cycle(started(tmp_path), monkeypatch, 0) == whole


def test_kept_trials_of_other_history_are_not_used(tmp_path, monkeypatch):
    cycle(started(tmp_path), monkeypatch)
    fleet = Fleet()
    fleet.hosts = fleet.hosts[0], replace(fleet.hosts[1], load=history(busy_host(2)[0]).load)
    assert cycle(started(tmp_path, fleet), monkeypatch, 0).count(b"\n" + PENDING) == 1


@pytest.mark.parametrize("fault", ["other weights", "damaged"])
def test_trials_that_cannot_be_trusted_are_made_again(tmp_path, monkeypatch, fault):
    whole = cycle(started(tmp_path), monkeypatch)
    if fault == "damaged":
        (tmp_path / "trials-state.npz").write_bytes(b"PK")
    else:
        monkeypatch.setattr(kept_trials, "_maker", lambda: "another")
    service = started(tmp_path)
    assert PENDING in cycle(service, monkeypatch, 0)
    assert cycle(service, monkeypatch) == whole


def test_a_folder_with_the_trials_of_an_earlier_release_opens(tmp_path, monkeypatch, caplog):
    shutil.copytree(ROOT / "tests/fixtures/state/with-trials", tmp_path, dirs_exist_ok=True)
    (host,) = load_archive(tmp_path / "state.npz").histories(300, NOW)
    assert host.load.values.tolist() == [step % 7 for step in range(288)]
    assert cycle(started(tmp_path), monkeypatch) == cycle(started(), monkeypatch)
    assert not caplog.records
