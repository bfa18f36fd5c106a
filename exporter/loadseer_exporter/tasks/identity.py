"""Who runs what, with arguments reduced to a keyed hash as soon as they are read."""

import codecs
import hmac
import logging
import re
from pathlib import Path
from typing import NamedTuple

from loadseer_common.errors import UserError
from loadseer_exporter.procfs import read_short
from loadseer_exporter.tasks.processes import Process, parse_process

MACHINE_ID_FILES = (Path("/etc/machine-id"), Path("/var/lib/dbus/machine-id"))
MAX_KEY_BYTES = 4096
HASH_DIGITS = 8

log = logging.getLogger(__name__)


class Kind(NamedTuple):
    """What the runs of one task have in common."""

    user: str
    name: str
    args_hash: str


def read_key(key_file: Path | None) -> bytes | None:
    """The key in `key_file`, else the machine id, else None."""
    if key_file is None:
        return _machine_id()
    cure = "give --collector.tasks.key-file a readable file of about 32 random bytes"
    try:
        with key_file.open("rb") as file:
            content = file.read(MAX_KEY_BYTES + 1)
    except OSError as error:
        raise UserError(f"{key_file}: {error.strerror}; {cure}") from None
    key = content.removeprefix(codecs.BOM_UTF8).strip()
    if not key or len(content) > MAX_KEY_BYTES:
        raise UserError(f"{key_file} is blank or over {MAX_KEY_BYTES} bytes; {cure}")
    return key


def _machine_id() -> bytes | None:
    for path in MACHINE_ID_FILES:
        try:
            machine_id = path.read_bytes().strip()
        except OSError:
            continue
        if re.fullmatch(rb"[0-9a-f]{32}", machine_id):  # images ship it empty or "uninitialized"
            return machine_id
    log.info(
        "no machine id, so task arguments are ignored; "
        "run systemd-machine-id-setup, or give loadseer-exporter a --collector.tasks.key-file"
    )
    return None


class Identifier:
    def __init__(self, procfs: Path, key: bytes | None, hide_users: bool) -> None:
        self._procfs = procfs
        self._key = key
        self._hide_users = hide_users

    def identify(self, process: Process) -> Kind | None:
        """None if the process has gone, or become another, since the scan."""
        folder, uid = self._procfs / str(process.pid), self.uid_of(process.pid)
        try:
            command = (folder / "cmdline").read_bytes() if self._key else b""
            now = parse_process(read_short(folder / "stat"))
        except (OSError, ValueError):
            return None
        if uid is None or not now.same_as(process) or now.name != process.name or now.exited:
            return None
        # Without the program's own path, ./sim and /opt/sim are one task.
        arguments = command.partition(b"\0")[2]
        return Kind(self.user(uid), process.name, self._hash(b"args", arguments))

    def uid_of(self, pid: int) -> int | None:
        """The real user's. None if the process has gone."""
        try:
            found = re.search(rb"\nUid:\s+(\d+)", read_short(f"{self._procfs}/{pid}/status"))
        except OSError:
            return None
        return int(found[1]) if found else None

    def user(self, uid: int) -> str:
        if self._hide_users:
            return self._hash(b"user", b"%d" % uid)
        import pwd  # here, because the exporter must load on Windows

        try:
            return pwd.getpwuid(uid).pw_name.encode(errors="replace").decode()
        except KeyError:
            return str(uid)

    def _hash(self, purpose: bytes, text: bytes) -> str:
        if self._key is None:
            return ""
        digest = hmac.digest(self._key, b"loadseer %b %b" % (purpose, text), "sha256")
        return digest.hex()[:HASH_DIGITS]
