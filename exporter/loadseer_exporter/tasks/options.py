"""How tasks are watched. Each field is a --collector.tasks.* flag."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class TaskOptions:
    interval: float = 10.0  # seconds between scans
    max_series: int = 750
    max_new_series_per_hour: int = 2400
    hide_users: bool = False
    key_file: Path | None = None
    accounting_file: Path | None = None
    state_file: Path | None = None
