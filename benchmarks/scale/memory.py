"""A process's resident memory, in MiB."""

import re
from pathlib import Path


def resident(pid: int | str = "self", peak: bool = False) -> int:
    field = "VmHWM" if peak else "VmRSS"
    (kibibytes,) = re.findall(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kibibytes) // 1024
