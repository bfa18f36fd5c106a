"""CPU time by user, with that of processes which began and ended between two scans.

A parent that waits for a child inherits all the CPU time of that child and of its children. So what
a parent inherits, less what scans have already counted, is the time that no scan saw.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from itertools import islice

from loadseer_exporter.tasks.processes import Process, Scan

MAX_USERS = 100
OTHERS = "(others)"
IDLE_SECONDS = 3600  # after which a user's series may make way
MAX_DEPTH = 1000  # of the tree of processes
TICK = 0.01


@dataclass(eq=False, slots=True)
class _Account:
    process: Process  # as far as it has been counted
    uid: int
    parent: "_Account | None" = None  # kept when that ends: an ancestor of its own adopts this one

    def ancestors(self) -> Iterator["_Account"]:
        account = self
        while account.parent:
            account = account.parent
            yield account


class Ledger:
    def __init__(
        self, uid_of: Callable[[int], int | None], pids: Callable[[], Container[str]]
    ) -> None:
        self._uid_of = uid_of
        self._pids = pids
        self._accounts: dict[int, _Account] = {}
        self._uptimes = (math.inf, math.inf)  # of the last two scans
        self._unpaid: list[tuple[_Account, float]] = []
        # What the last scan counted: each process's own time, and that of its unseen children.
        self._own: dict[_Account, float] = {}
        self._unseen: dict[_Account, float] = {}

    def update(self, scan: Scan) -> dict[int, float]:
        """CPU seconds since the last scan, by user ID. Each user who has a process is there."""
        ended = [
            account
            for pid, account in self._accounts.items()
            if (now := scan.processes.get(pid)) is not account.process
            and not (now and now.same_as(account.process))
        ]
        for account in ended:
            del self._accounts[account.process.pid]
        own, inherited = self._read(scan)
        if inherited:
            # A child may have ended after it was read, and before its parent was.
            left = self._pids()
            ended += [
                self._accounts.pop(pid) for pid in list(self._accounts) if str(pid) not in left
            ]

        unseen: dict[_Account, float] = defaultdict(float)
        for heir, departed in self._settle(inherited, ended).items():
            claims = self._claims(heir, departed)
            total = sum(claims.values())
            for account, claim in claims.items():
                unseen[account] += inherited[heir] * claim / total

        used = dict.fromkeys({account.uid for account in self._accounts.values()}, 0.0)
        for account, seconds in [*own.items(), *unseen.items()]:
            used[account.uid] = used.get(account.uid, 0) + seconds
        self._own, self._unseen = own, unseen
        self._uptimes = min(self._uptimes[1], scan.uptime), scan.uptime
        return used

    def _read(self, scan: Scan) -> tuple[dict[_Account, float], dict[_Account, float]]:
        """What each process that has run has used itself, and what it has inherited."""
        own, inherited = {}, {}
        for pid, process in scan.processes.items():
            account = self._accounts.get(pid)
            if (account and account.process is process) or process.in_kernel:
                continue
            uid = self._uid_of(pid)
            if not account:
                if uid is None:
                    continue  # it has just ended, and its parent will have its time
                # What an old process used before we first saw it was not used lately.
                is_new = process.started >= self._uptimes[0]
                start = process._replace(cpu_seconds=0, inherited_seconds=0) if is_new else process
                account = self._accounts[pid] = _Account(start, uid)
            own[account] = max(process.cpu_seconds - account.process.cpu_seconds, 0)
            if (gain := process.inherited_seconds - account.process.inherited_seconds) > 0:
                inherited[account] = gain
            account.process, account.uid = process, account.uid if uid is None else uid
        for account in own:
            parent = self._accounts.get(account.process.parent) or account.parent
            parent = parent or self._accounts.get(1)
            account.parent = None if parent is account else parent
        return own, inherited

    def _settle(
        self, inherited: dict[_Account, float], ended: list[_Account]
    ) -> dict[_Account, list[_Account]]:
        """Takes what was counted out of `inherited`. Gives the ended processes of each heir."""
        counted = [(one, one.process.cpu_seconds + one.process.inherited_seconds) for one in ended]
        departed: dict[_Account, list[_Account]] = {heir: [] for heir in inherited}
        # A parent that was read just before its child ended inherits at the next scan.
        late, self._unpaid = self._unpaid, []
        for may_wait, debts in ((False, late), (True, counted)):
            for account, seconds in debts:
                for ancestor in islice(account.ancestors(), MAX_DEPTH):
                    if ancestor in inherited:
                        departed[ancestor].append(account)
                        paid = min(inherited[ancestor], seconds)
                        inherited[ancestor] -= paid
                        seconds -= paid
                    if seconds < TICK / 2 and self._accounts.get(ancestor.process.pid) is ancestor:
                        break
                if may_wait and seconds >= TICK / 2:
                    self._unpaid.append((account, seconds))
        return departed

    def _claims(self, heir: _Account, departed: list[_Account]) -> dict[_Account, float]:
        """Shares of the time that no scan saw, by who was busy at the last one.

        The last moments of a user's job are that user's, although cron or sshd inherits them.
        """
        claims = {one: self._own.get(one, 0) + self._unseen.get(one, 0) for one in departed}
        claims[heir] = self._unseen.get(heir, 0)
        parents = {one.parent for one in departed}
        for childless in [one for one in departed if one not in parents] or [heir]:
            claims[childless] += TICK
        return claims


class UserTotals:
    """A counter for each of a bounded number of users."""

    def __init__(self, name_of: Callable[[int], str]) -> None:
        self.seconds: dict[str, float] = {}
        self._name_of = name_of
        self._names: dict[int, str] = {}
        self._busy_at: dict[str, float] = {}

    def add(self, used: dict[int, float], now: float) -> None:
        """Idle users get any free places, as `rate()` misses what a series starts with."""
        known = self._names
        self._names = {uid: known[uid] if uid in known else self._name_of(uid) for uid in used}
        for uid in sorted(used, key=used.__getitem__, reverse=True):
            name, is_busy = self._names[uid], used[uid] >= TICK / 2
            if name not in self.seconds and not self._admit(name, is_busy, now):
                if is_busy:
                    self.seconds[OTHERS] = self.seconds.get(OTHERS, 0) + used[uid]
                continue
            self.seconds[name] += used[uid]
            if is_busy:
                self._busy_at[name] = now

    def _admit(self, name: str, is_busy: bool, now: float) -> bool:
        if len(self._busy_at) >= MAX_USERS:
            if not is_busy:
                return False
            idlest = min(self._busy_at, key=self._busy_at.__getitem__)
            if self._busy_at[idlest] > now - IDLE_SECONDS:
                return False
            del self._busy_at[idlest], self.seconds[idlest]
        self._busy_at[name], self.seconds[name] = -math.inf, 0.0
        return True
