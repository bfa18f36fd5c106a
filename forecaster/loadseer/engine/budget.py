"""How much CPU time a cycle may spend on work that can wait for the next."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass
class Budget:
    """It counts this thread's CPU time, so a busy machine does not change what gets done."""

    seconds: float = math.inf

    @property
    def is_spent(self) -> bool:
        return self.seconds <= 0

    @contextmanager
    def spending(self) -> Iterator[None]:
        started = time.thread_time()
        yield
        self.seconds -= time.thread_time() - started
