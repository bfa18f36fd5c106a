"""When tasks end, and what follows them. See docs/how-it-works/task-model.md."""

from loadseer.models.tasks.forecast import task_model
from loadseer.models.tasks.remaining import TimeLeft, time_left

__all__ = ["TimeLeft", "task_model", "time_left"]
