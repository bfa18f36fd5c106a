"""How horizons are named."""

from loadseer.config.schema import Config


def horizon_label(seconds: int) -> str:
    """
    >>> [horizon_label(seconds) for seconds in (0, 90, 3600)]
    ['0m', '90s', '60m']
    """
    return f"{seconds}s" if seconds % 60 else f"{seconds // 60}m"


def horizon_labels(config: Config) -> list[str]:
    """From the present on."""
    return [horizon_label(ahead * config.step) for ahead in range(config.steps_ahead + 1)]
