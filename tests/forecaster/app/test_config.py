import pytest

from loadseer.app.config_file import load_config
from loadseer.hosts.host import Host
from loadseer_common.errors import UserError
from tests.edits import for_any_edit_of


@pytest.fixture
def load(tmp_path):
    def load(text, **flags):
        (tmp_path / "c.yml").write_text(text)
        return load_config(tmp_path / "c.yml", **flags)

    return load


def test_the_defaults_are_an_hour_ahead_from_90_days_of_5_minute_steps(load):
    config = load("# nothing yet\ngroups:\n")
    assert config.grid[:3] == (300, 12, 90 * 288)


def test_flags_replace_the_file(load):
    config = load(
        "\ufeffhistory: 7d\r\nselector: env='a'\r\nprometheus: {timeout: 5s}\r\n",
        history="2d",
        prometheus="http://p:9090/prom/",
        selector=None,
    )
    assert (config.history, config.selector) == (2 * 86400, "env='a'")
    assert (config.prometheus.url, config.prometheus.timeout) == ("http://p:9090/prom", 5)


def test_each_key_comes_from_the_first_matching_override_that_gives_it(load):
    overload = load(r"""
overload:
  min_duration: 10m
  overrides:
    - {match: 'instance="b.1"', alerts: on, min_duration: 0}
    - {match: 'instance=~"b\\.[12]",host_cluster!="east"', alerts: off}
    - {labels: {role: build}, match: 'nodename!=""', threshold: 4, min_duration: 1h}
""").overload
    hosts = [
        Host("b.1", labels={"role": "build"}, nodename="b"),
        Host("b.2", labels={"role": "build"}, nodename="b"),
        Host("b.2", (("cluster", "east"),), {"role": "build"}),
    ]
    found = [
        (overload.per_cpu(h), overload.min_duration_of(h), overload.alerts_for(h)) for h in hosts
    ]
    assert found == [(4, 0, True), (4, 3600, False), (1.5, 600, True)]


def test_an_empty_key_keeps_its_default_at_any_depth(load):
    text = "prometheus:\noverload:\n  threshold: # 2\n  overrides:\n  # - labels: {}\n"
    config = load(text, prometheus="http://p")
    assert (config.overload.threshold, config.overload.overrides) == (1.5, ())
    assert config.prometheus.url == "http://p"


@pytest.mark.parametrize("text", ["1.10", "010", "12:30", "true", "no", "2026-03-05", "0x1F"])
def test_text_stays_as_it_was_written(load, text):
    config = load(f"groups:\n  {text}:\n    labels:\n      rack: {text}\n")
    assert config.groups[text].labels == {"rack": text}
    secret = load(f"prometheus:\n  bearer_token: {text}\n").prometheus.bearer_token
    assert secret.get_secret_value() == text


@pytest.mark.parametrize(("text", "threshold"), [("2", 2), ("off", None), ("False", None)])
def test_a_threshold_is_a_number_or_off(load, text, threshold):
    assert load(f"overload: {{threshold: {text}}}").overload.threshold == threshold


def test_a_selector_may_have_braces(load):
    assert load("", selector='{job="a}",env=~"b|c"}').selector == 'job="a}",env=~"b|c"'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("stpe: 5m\n", "line 1: stpe: unknown key; did you mean 'step'?"),
        ("step: 5m\nhorizn: 1h\n", "line 2: horizn: unknown key; did you mean 'horizon'?"),
        ("overload:\n  overrides:\n  - labels: {}\n    threshold: -1\n", "line 4: overload.over"),
        ("step: 300\n", "line 1: step: '300' is not a duration"),
        ("prometheus: {tls_config: {min_version: TLS13}}\n", "misspelt, or not supported"),
        ("selector: service.name='a'\n", "quote a name that has dots"),
        ("prometheus: {sigv4: {region: eu-west-1}}\n", "run aws-sigv4-proxy"),
        ("prometheus: {oauth2: {client_id: a, token_url: b}}\n", "this is not a URL"),
        ("horizn:\n", "horizn: unknown key"),
        ("overload: {threshold: on}\n", "overload.threshold: write a number"),
        ("overload: {overrides: [{labels: {}, threshold: }]}\n", "give the override `threshold`"),
        ("overload: {overrides: [{alerts: off}]}\n", "give the override `match` or `labels`"),
        ("overload: {overrides: [{match: a=b, alerts: off}]}\n", "not a list of label matchers"),
        ("overload: {overrides: [{match: 'a=~\"(\"', alerts: off}]}\n", "cannot be read"),
        ("overload: {overrides: [{match: 'a=~\"(?!b)\"', alerts: off}]}\n", "(?! is not supp"),
        ("overload: {overrides: [{match: 'a=~\"b\\.c\"', alerts: off}]}\n", "a lone backslash"),
        ("overload: {alerts: never}\n", "overload.alerts: write on or off"),
        ("overload: {min_duration: 15}\n", "overload.min_duration: '15' is not a duration"),
        ("groups: {a: {labels: {role: }}}\n", "groups.a.labels.role: write text"),
        ("step: 2d\n", "step: the limit is 1d"),
        ("step: 500ms\n", "not a whole number of seconds"),
        ("step: 5m\nhorizon: 7m\n", "line 2: horizon: make it a whole number of steps of 5m"),
        ("export: {spacing: 25m}\n", "make spacing whole steps of 5m that divide the horizon"),
        ("export: {gauges: [load]}\n", "'load' is not a gauge of a host"),
        ("horizon: 30d\n", "the limit is 720 steps"),
        ("history: 100y\n", "the limit is 1,000,000 steps"),
        ("history: 10m\n", "hosts warm up for 12 steps"),
        ("step: 5m\nstep: 1m\n", "line 2: not valid YAML: the key step is there twice"),
        ("overload:\n\tthreshold: 2\n", "line 2: not valid YAML"),
        ("- step\n", "write settings as `key: value`"),
        ("step: \0", "not valid YAML"),
        ("compare: last\n", "write a list"),
        ("compare: [lsat]\n", "there is no predictor 'lsat'; choose from last,"),
        ("copy_labels: [horizon]\n", "a label 'horizon' of their own"),
        ("copy_labels: [args.hash]\n", "a label 'args_hash' of their own"),
        ("copy_labels: [a.b, a_b]\n", "would be published as one label"),
        ("identity_labels: [a b]\n", "not a label name"),
        ("groups: {all: {}}\n", "give the group `labels` or `instances`"),
        ("queries: {loadseer: {load: up}}\n", "put {$selector} after"),
        ("queries: {loadseer: {load: 'up{$selector}[$span]'}}\n", "$span is unknown"),
    ],
)
def test_a_fault_names_the_file_the_line_and_the_cure(load, text, message):
    with pytest.raises(UserError, match=r"c\.yml") as caught:
        load(text)
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("flag", "value"),
    [
        ("prometheus", "localhost:9090"),
        ("prometheus", "http://"),
        ("prometheus", "http://p:port"),
        ("prometheus", "http://p:9090/graph?g0.expr=up"),
        ("selector", "job=node"),
        ("selector", 'job="a"} or up{job="b"'),
        ("history", "two weeks"),
        ("history", "1m"),
        ("threshold", float("nan")),
    ],
)
def test_a_bad_flag_is_named(flag, value):
    with pytest.raises(UserError, match=f"^--{flag}: "):
        load_config(None, **{flag: value})


@for_any_edit_of("""\
step: 5m
selector: 'a="b"'
prometheus: {url: 'http://127.0.0.1:1', http_headers: {A: {values: [x]}}}
overload:
  overrides:
  - {labels: {a: b}, threshold: 2}
groups: {g: {labels: {}}}
queries: {loadseer: {load: 'x{$selector}'}}
""")
def test_any_edit_gives_a_config_or_a_message(load, text):
    try:
        outcome = load(text).grid.steps_ahead >= 1
    except UserError as error:
        outcome = "c.yml" in str(error)
    assert outcome
