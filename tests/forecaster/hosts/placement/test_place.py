"""`/api/v1/place` and `loadseer place`, over HTTP."""

import html
import json
import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from urllib.parse import urlencode

import pytest
import requests
from click.testing import CliRunner

from loadseer.app.cli import main
from loadseer.hosts.host import Conditions
from loadseer.hosts.placement import client
from loadseer.hosts.placement.ranking import Reservations
from loadseer.web.routes import routes
from loadseer.web.snapshot import Snapshot
from loadseer_common.web import Response, WebServer
from tests.builders import STEP, config, history
from tests.programs import free_address

CONFIG = config(predictor="last", compare=[])
JOB = {"cpus": 2, "duration": "40m"}


def host(name, load, **details):
    end = int(time.time()) // STEP * STEP
    return history([load] * 20, name, end, **{"cpus": 4} | details)


@pytest.fixture
def serve():
    """Starts a sidecar's routes for some hosts, and gives their URL."""
    with ExitStack() as stack:

        def start(*hosts, may_reserve=False, served=None):
            snapshot = Snapshot(CONFIG.display, CONFIG.forecaster().outlook(hosts, time.time()))
            reservations = Reservations() if may_reserve else None
            served = served or routes(lambda: snapshot, lambda: True, reservations)
            return stack.enter_context(WebServer("127.0.0.1:0", served)).url

        yield start


def place(*arguments):
    arguments = ["place", "--cpus=2", "--duration=40m", *arguments]
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def test_the_answer_ranks_hosts_and_gives_the_age_of_each_forecast(serve):
    url = serve(host("busy", 6), host("idle", 0, labels={"team": "a&b"})) + "/api/v1/place"
    answer = requests.get(url, JOB).json()
    assert answer["status"] == "success"
    idle, busy = answer["data"]["hosts"]
    assert (idle["instance"], idle["seconds"], busy["seconds"]) == ("idle", 2400, 4800)
    assert idle["finish_timestamp"] == pytest.approx(time.time() + 2400, abs=60)
    assert 0 <= idle["age_seconds"] < STEP + 60
    for narrower in ({"limit": 1}, {"label.team": "a&b"}):
        (only,) = requests.get(url, JOB | narrower).json()["data"]["hosts"]
        assert only["instance"] == "idle"


def test_bad_parameters_are_named(serve):
    url = serve(host("a", 0)) + "/api/v1/place"
    faults = {
        "cpus": ["", "0", "-1", "nan", "inf", "1e9", "two"],
        "duration": ["", "0", "40", "1.5h", "-5m", "2y"],
        "limit": ["", "0", "1.5", "9" * 5000],
        "memory": ["", "0", "-1G", "64", "lots", "9" * 5000, "2P"],
        "team": ["data"],
        "label.": ["data"],
        "user": [["ada", "bob"]],
    }
    for name, values in faults.items():
        for value in values:
            answer = requests.get(url, JOB | {name: value})
            assert (answer.status_code, answer.json()["errorType"]) == (400, "bad_data")
            assert name in answer.json()["error"]


def test_reserving_needs_the_flag(serve):
    url = serve(host("a", 0))
    assert requests.post(f"{url}/api/v1/place", JOB).status_code == 403
    result = place("--url", url, "--reserve")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "--web.enable-reservations" in result.stderr


def test_twenty_posts_at_once_spread_evenly_and_a_get_reserves_nothing(serve):
    url = serve(*(host(name, 0) for name in "abcde"), may_reserve=True) + "/api/v1/place"
    with ThreadPoolExecutor(20) as pool:
        answers = list(pool.map(lambda _: requests.post(url, JOB).json(), range(20)))
    chosen = Counter(answer["data"]["reservation"]["instance"] for answer in answers)
    assert chosen == dict.fromkeys("abcde", 4)
    for _ in range(2):
        hosts = requests.get(url, JOB).json()["data"]["hosts"]
        assert [one["reserved_cpus"] for one in hosts] == [8] * 5
    assert requests.post(url, params=JOB | {"label.team": "none"}).status_code == 409


def test_every_shard_is_asked_and_those_that_do_not_answer_are_named(serve):
    first, second = serve(host("a", 6), host("b", 3)), serve(host("c", 0))
    replica = serve(host("c", 0))
    down = free_address()
    other = serve(served={"/api/v1/place": lambda _: Response(b"<html>", "text/html")})
    result = place("--json", "--url", first, second, replica, f"http://me:hunter2@{down}", other)
    report = json.loads(result.stdout)
    assert [one["instance"] for one in report["hosts"]] == ["c", "b", "a"]
    assert list(report["unanswered"]) == [f"http://{down}", other]
    assert down in result.stderr
    assert "hunter2" not in result.output
    assert place("--url", down).exit_code == 1


@pytest.mark.parametrize("login", ["http://me:hunter/2@", "me:hunter@2@", "https://me:hunter#2@"])
def test_no_part_of_an_unescaped_password_is_shown(login):
    # With a port that is no number, nothing is looked up.
    result = place("--url", f"{login}127.0.0.1:port")
    assert (result.exit_code, "hunter" in result.output) == (1, False)
    assert "127.0.0.1:port did not answer" in result.stderr


@pytest.mark.parametrize(
    ("limit", "value", "words"),
    [("MAX_ANSWER_BYTES", 9, "over"), ("TIMEOUT_SECONDS", 1e-6, "within")],
)
def test_an_answer_that_is_too_large_or_too_slow_is_none(serve, monkeypatch, limit, value, words):
    monkeypatch.setattr(client, limit, value)
    result = place("--url", serve(host("a", 0)))
    assert (result.exit_code, words in result.stderr) == (1, True)


def test_best_prints_one_name_and_reservations_move_it_across_shards(serve):
    urls = [f"--url={serve(host(name, 0), may_reserve=True)}" for name in "ab"]
    assert [place(*urls, "--best").stdout for _ in range(2)] == ["a\n", "a\n"]
    assert [place(*urls, "--best", "--reserve").stdout for _ in range(2)] == ["a\n", "b\n"]


def test_the_table_says_why_to_avoid_a_host_and_best_never_names_one(serve):
    swapping = host("a", 0, conditions=Conditions(swapped_pages=900), labels={"env": "test"})
    url = serve(swapping, host("b", 6), host("c", 0, cpus=float("nan")))
    _, first, second, third = place("--url", url).stdout.splitlines()
    assert first.split()[:3] == ["b", "80", "minutes"]
    assert second.endswith("it is swapping")
    assert third.endswith("its CPU count is unknown")
    for label, complaint in [("env=test", "swapping"), ("env=x", "env=x"), ("env", "NAME=VALUE")]:
        result = place("--url", url, "--best", "--label", label)
        assert (result.exit_code, result.stdout) == (1, "")
        assert complaint in result.stderr


def with_memory(name, gibibytes, load=0, **details):
    now = Conditions(memory_total=2**39, memory_available=gibibytes * 2**30)
    return host(name, load, conditions=now, **details)


def test_best_prints_nothing_once_every_host_is_down_or_its_memory_is_reserved(serve):
    hosts = with_memory("a", 100), with_memory("b", 500, reach="failing"), host("unmeasured", 0)
    url = serve(*hosts, may_reserve=True)
    first, second = (place("--url", url, "--best", "--reserve", "--mem=64G") for _ in range(2))
    assert (first.stdout, second.stdout, second.exit_code) == ("a\n", "", 1)
    table = place("--url", url, "--mem=64 GiB").stdout
    assert re.findall("avoid: (.*)", table) == [
        "its memory is not measured",
        "it has too little memory",
        "it is down",
    ]
    assert "36 GiB" in table


def test_the_page_of_a_host_that_is_down_says_so(serve):
    url = serve(host("a", 0, reach="failing"), host("b", 0, reach="silent"), host("c", 0))
    pages = [requests.get(url, {"instance": name}).text for name in "abc"]
    assert ["Down: Prometheus gets no answer" in page for page in pages] == [True, True, False]


def test_a_replica_that_has_not_yet_heard_does_not_bring_back_a_host_that_is_down(serve):
    behind = serve(host("a", 0), host("b", 3), may_reserve=True)
    ahead = serve(host("a", 0, reach="failing"), host("b", 3), may_reserve=True)
    assert place("--url", behind, ahead, "--best").stdout == "b\n"
    assert place("--url", behind, ahead, "--best", "--reserve").stdout == "b\n"


def test_the_environment_names_the_shards_and_exclude_holds_for_a_reservation(serve, monkeypatch):
    urls = serve(host("a:9100", 0), host("b:9100", 3), may_reserve=True), serve(host("c:9100", 0))
    for separator in ", ":
        monkeypatch.setenv("LOADSEER_URL", separator.join(urls))
        result = place("--best", "--reserve", "--exclude=a,c", "--exclude=typo", "--duration=1.5h")
        assert result.stdout == "b:9100\n"
        assert result.stderr == "Warning: there is no host typo to exclude.\n"
    assert "no host is left" in place("--exclude=a,b,c").stderr
    assert place("--url", urls[1], "--best").stdout == "c:9100\n"


@pytest.fixture
def teams(serve):
    return serve(*(host(f"{team}1", 9, labels={"team": team}) for team in ("data", "web", "a,b")))


def form(url, query):
    page = html.unescape(requests.get(f"{url}/?view=place&{query}").text)
    fields = dict(re.findall(r'<input name="(\w+)" value="(.*?)" [a-z]+', page))
    answer = page.partition('data-live="choices">')[2].partition("</main>")[0]
    return fields, " ".join(re.sub("<.*?>", " ", answer).split())


@pytest.mark.parametrize(
    "query",
    [
        "labels=team=data, team=web",
        "labels=team=data&label.team=web",
        "labels=team=data&labels=team=web",
        "label.team=data&label.team=web",
        "team=data",
        "mem=64G",
    ],
)
def test_a_filter_that_cannot_be_honoured_is_refused(teams, query):
    assert re.search("give only one$|is not a parameter", form(teams, query)[1])
    assert requests.get(f"{teams}/api/v1/place?duration=1h&{query}").status_code == 400


@pytest.mark.parametrize("team", ["data", "a,b"])
def test_the_form_honours_and_keeps_a_label_from_the_url(teams, team):
    fields, answer = form(teams, f"label.team={team}&user=ada&exclude=web1")
    assert answer.startswith(
        f"For 4 CPUs and 1 h on an idle host, run by ada, on hosts with team={team}, not on web1:"
    )
    assert re.findall(r"(\S+) Overloaded", answer) == [f"{team}1"]
    assert form(teams, urlencode(fields)) == (fields, answer)


@pytest.mark.parametrize("typed", ["1 h 30 min", "1.5h", "90 Minutes", "1h30m", "01:30:00"])
def test_the_form_reads_a_time_as_people_write_it(teams, typed):
    assert form(teams, f"duration={typed}")[1].startswith("For 4 CPUs and 1 h 30 min on")


@pytest.mark.parametrize(
    ("typed", "seconds"), [("1-00", 86_400), ("2-12", 216_000), ("0-01:30", 5400)]
)
def test_a_time_may_start_with_days_as_in_slurm(teams, typed, seconds):
    result = place("--url", teams, f"--duration={typed}", "--json")
    assert json.loads(result.stdout)["duration_seconds"] == seconds
    answers = [form(teams, f"duration={text}")[1] for text in (typed, f"{seconds}s")]
    assert len({re.findall(r"finish it in about [^.]+", answer)[0] for answer in answers}) == 1


@pytest.mark.parametrize("typed", ["90", "1:30", "1-", "1-00:75"])
def test_a_time_whose_unit_is_in_doubt_is_refused(typed):
    result = place("--url", free_address(), f"--duration={typed}")
    assert f"cannot read {typed!r}" in result.stderr


@pytest.mark.parametrize("name", ["k8s.cluster.name", "topology.kubernetes.io/zone", "gpu-type"])
def test_the_form_takes_the_label_names_of_prometheus_3(serve, name):
    url = serve(host("near", 9, labels={name: "east"}), host("far", 9, labels={name: "west"}))
    fields, answer = form(url, f"label.{name}=east")
    assert re.findall(r"(\S+) Overloaded", answer) == ["near"]
    assert form(url, urlencode(fields)) == (fields, answer)
    assert form(url, f'labels="{name}"="east"')[1] == answer


@pytest.mark.parametrize("typed", ["team!=data", "team=~data", "{team=data}", "=data"])
def test_the_form_refuses_a_matcher_that_is_not_a_plain_pair(teams, typed):
    assert "labels: cannot read" in form(teams, urlencode({"labels": typed}))[1]


def test_a_label_that_no_host_has_gets_those_that_exist(teams):
    assert "team is one of: a,b, data, web" in form(teams, "labels=team=dta")[1]
    assert "the labels are: instance, team" in form(teams, "labels=tem=data")[1]
    assert "team is one of: a,b, data, web" in place("--url", teams, "--label=team=dta").stderr


@pytest.mark.parametrize("filters", [[], ["--label=team=data"], ["--exclude=db"]])
def test_a_sidecar_without_forecasts_does_not_blame_a_filter(serve, filters):
    assert "no host has a forecast yet" in place("--url", serve(), *filters).stderr


def test_a_shard_without_forecasts_does_not_hide_a_misspelt_name(serve):
    result = place("--url", serve(), "--url", serve(host("db", 0)), "--exclude=bd")
    assert result.stderr == "Warning: there is no host bd to exclude.\n"
