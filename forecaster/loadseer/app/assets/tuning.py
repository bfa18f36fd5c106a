"""The config's tuning of alerts, as the expressions of the rules that record it."""

import re
from collections.abc import Callable

from loadseer.app.config import Config
from loadseer.hosts.host import host_label
from loadseer.hosts.settings import Overload, Override
from loadseer.prometheus.promql import Matcher, label_list
from loadseer.text.settings import classic
from loadseer.web.exposition import PREFIX

OFF = "instance:loadseer_alerts:off"
EXPORTERS_OFF = "exporter:loadseer_alerts:off"
MIN_DURATION = "instance:loadseer_min_duration_seconds:tuned"
_HOSTS = "loadseer_forecast_data_timestamp_seconds"


def tuned(rules: str, config: Config) -> str:
    overload, expressions = config.overload, {}
    if overload.min_duration or any(one.min_duration for one in overload.overrides):
        by_host = _by_host(config, "min_duration", lambda one: one.min_duration)
        expressions[MIN_DURATION] = f"({by_host}) > 0"
    if not (overload.alerts and all(one.alerts for one in overload.overrides)):
        expressions[OFF] = f"({_by_host(config, 'alerts', lambda one: not one.alerts)}) == 1"
        expressions[EXPORTERS_OFF] = _exporters(config)
    for record, expression in expressions.items():
        place = re.search(rf"- record: {record}\n( +)expr: (.*)", rules)
        assert place
        lines = "".join(f"\n{place[1]}  {line}" for line in expression.split("\n"))
        rules = f"{rules[: place.start(2)]}|{lines}{rules[place.end(2) :]}"
    return rules


def _by_host(config: Config, key: str, value: Callable[[Override | Overload], int]) -> str:
    """`or` keeps the first value that a host is given."""
    overrides = [one for one in config.overload.overrides if one.sets(key)]
    cases = [(value(one), _picked(one, config)) for one in overrides]
    cases.append((value(config.overload), _HOSTS))
    return "\nor ".join(f"{number:d} + 0 * {hosts}" for number, hosts in cases)


def _picked(override: Override, config: Config) -> str:
    """Only the sidecar sees the labels that forecasts do not carry, so it says who has those."""
    identity = {name: host_label(name) for name in config.identity_labels}
    carried = {name: classic(name) for name in ("instance", *config.copy_labels)}
    carried |= {name: name for name in (*carried.values(), *identity.values())}
    carried |= identity
    if all(one.label in carried for one in override.matchers):
        matchers = (one._replace(label=carried[one.label]) for one in override.matchers)
        return f"{_HOSTS}{{{_plain(','.join(map(str, matchers)))}}}"
    named = _plain(str(Matcher("override_matchers", "=", override.hosts)))
    return f"({_HOSTS} and ignoring (override_matchers) {PREFIX}override_info{{{named}}})"


def _plain(matchers: str) -> str:
    """YAML refuses some characters that a label may hold, and takes others for a line's end."""
    return "".join(one if one.isprintable() else f"\\U{ord(one):08x}" for one in matchers)


def _exporters(config: Config) -> str:
    """A host that is down is soon forgotten by the sidecar, so the rule remembers it."""
    found = f"{PREFIX}forecast_info{{exporter_instance!=''}}"
    found += f" and ignoring (predictor, state, overload_signal, nodename, exporter_instance) {OFF}"
    names = {"instance": "exporter_instance"} | {n: host_label(n) for n in config.identity_labels}
    for name, source in names.items():
        found = f'label_replace({found}, "{name}", "$1", "{source}", "(.*)")'
    return (
        f"0 * up and on ({label_list(names)}) {found}\n"
        f"or up == 0 and last_over_time({EXPORTERS_OFF}[1h])"
    )
