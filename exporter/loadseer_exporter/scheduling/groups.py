"""The scheduling groups that are in force: CPU cgroups, v1 or v2, and autogroups."""

import math
import re
from collections import Counter
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from loadseer_exporter.procfs import read_short
from loadseer_exporter.scheduling.shares import IDLE_WEIGHT, Group, Lineage, nice_weight

LOGINS = "user.slice"  # where systemd puts them, in a slice for each user

_V1_PATH = re.compile(r"^\d+:(?:[^:\n]*,)?cpu(?:,[^:\n]*)?:(.*)$", re.MULTILINE)
_V2_PATH = re.compile(r"^0::(.*)$", re.MULTILINE)


class Login(NamedTuple):
    """Where a task from a new login would land."""

    groups: Lineage
    has_own_group: bool

    @property
    def quota(self) -> float:
        return min((group.quota for group in self.groups), default=math.inf)


class Groups:
    """Remembers each setting that it reads. Make another to see changes."""

    def __init__(self, procfs: Path) -> None:
        self._procfs = procfs
        mounts = procfs.absolute().parent / "sys/fs/cgroup"
        v1_roots = (mounts / name for name in ("cpu", "cpu,cpuacct"))
        self._root = next((root for root in v1_roots if root.is_dir()), mounts)
        self._lineages: dict[str, Lineage] = {}
        # The true root has no settings. One that has is a container's view of its own group.
        root = self._group("")
        is_nested = root and (root.quota < math.inf or self._root == mounts)
        self._top: Lineage = (root,) if root and is_nested else ()
        switch = _text(procfs / "sys/kernel/sched_autogroup_enabled")
        self._has_autogroups = switch == "1" and not self._top

    def of_thread(self, pid: str, thread: str) -> Lineage:
        if lineage := self._cgroups_of(pid, thread):
            return lineage
        # Autogroups only divide the threads that are in no CPU cgroup.
        if self._has_autogroups and (autogroup := _text(f"{self._procfs}/{pid}/autogroup")):
            name, _, nice = autogroup.split()
            return (Group(name, nice_weight(int(nice))),)
        return ()

    def new_session(self, parent: str) -> Login:
        groups = self._cgroups_of(parent, parent)
        return Login(groups, self._has_autogroups and not groups)

    @cached_property
    def login(self) -> Login:
        groups = self._lineage(LOGINS)
        if groups == self._top:
            return Login(groups, self._has_autogroups)
        paths = sorted((self._root / LOGINS).glob("user-*.slice"))
        users = list(filter(None, (self._group(f"{LOGINS}/{path.name}") for path in paths)))
        if not users:
            controllers = _text(self._root / LOGINS / "cgroup.subtree_control").split()
            return Login(groups, "cpu" in controllers)
        # The next user is taken to get the settings that most have, bar root.
        settings = [user[1:] for user in users if not user.name.endswith("/user-0.slice")]
        usual = Counter(settings).most_common(1)[0][0] if settings else ()
        return Login((*groups, Group("the next user", *usual)), has_own_group=True)

    def _cgroups_of(self, pid: str, thread: str) -> Lineage:
        membership = _text(f"{self._procfs}/{pid}/task/{thread}/cgroup")
        found = _V1_PATH.search(membership) or _V2_PATH.search(membership)
        return self._lineage(found[1] if found else "")

    def _lineage(self, path: str) -> Lineage:
        if path not in self._lineages:
            # From inside a cgroup namespace, groups outside it start with "..".
            parts = PurePosixPath(path.lstrip("/")).parts
            names = ("/".join(parts[: depth + 1]) for depth in range(len(parts)))
            inside = (*self._top, *filter(None, map(self._group, names)))
            self._lineages[path] = () if ".." in parts else inside
        return self._lineages[path]

    def _group(self, name: str) -> Group | None:
        """None where the cgroup has no CPU controller: its threads count as its parent's."""
        folder = self._root / name
        if weight := _text(folder / "cpu.weight"):
            relative = int(weight) / 100
            quota, _, period = _text(folder / "cpu.max").partition(" ")
        elif shares := _text(folder / "cpu.shares"):
            relative = int(shares) / 1024
            quota, period = _text(folder / "cpu.cfs_quota_us"), _text(folder / "cpu.cfs_period_us")
        else:
            return None
        is_idle = not relative or _text(folder / "cpu.idle") == "1"
        cpus = int(quota) / int(period) if quota.isdecimal() and period else math.inf
        return Group(name, IDLE_WEIGHT if is_idle else relative, cpus)


def _text(path: Path | str) -> str:
    """Empty where the kernel lacks the file, or its process or group has gone."""
    try:
        return read_short(path).decode(errors="surrogateescape").strip()
    except OSError:
        return ""
