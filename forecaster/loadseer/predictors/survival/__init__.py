"""The task-aware half of `auto`: when tasks end, and what follows. See docs/task-model.md."""

from loadseer.predictors.survival.forecast import survival
from loadseer.predictors.survival.remaining import TimeLeft, time_left

__all__ = ["TimeLeft", "survival", "time_left"]
