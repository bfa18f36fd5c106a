import math
import random
import shutil
from pathlib import Path

import numpy as np
import pytest

from loadseer.hosts.archive import PARTS, Archive, Record
from loadseer.hosts.host import BUILT_IN, Host
from loadseer.hosts.state import load_archive, save_archive
from loadseer.series import store as store_module
from loadseer.series.intervals import Intervals
from loadseer.series.store import NewerStateError, state_folder
from loadseer.series.task_log import SIGHTING, TaskLog, TaskSeries
from loadseer_common.errors import UserError
from tests.builders import NOW, STEP, series

FIXTURES = Path(__file__).parents[2] / "fixtures/state"
SIGHTINGS = [(NOW - 600, NOW - 900, NOW - 700, 190, math.nan), (NOW, NOW - 50, math.nan, 100, 2)]
DB = Host("db:9100", (("cluster", "east"),), {"team": "données"}, "db", "10.0.0.7:10460")


def example(load=(1, math.nan, 2.5)):
    tasks = TaskLog.of_series(TaskSeries("ada", "sim", "1f", "0"), np.array(SIGHTINGS, SIGHTING))
    fetched = dict.fromkeys(PARTS, Intervals.of(NOW // STEP - 287, NOW // STEP))
    records = Record(DB, 8, True, tasks, fetched, stale_for=0), Record(Host("empty"), stale_for=0)
    archive = Archive({record.host.key: record for record in records})
    archive.write(DB.key, "load", series(load))
    archive.write(DB.key, "run_queue", series([0.5, 2]))
    return archive


def contents(archive):
    series = [archive.series(key, name) for key in archive.records for name in BUILT_IN]
    return repr((archive.records, [(one.first, one.values.tolist()) for one in series]))


@pytest.fixture
def path(tmp_path):
    with state_folder(tmp_path / "new/folder") as folder:
        yield folder / "history.npz"


def test_an_archive_comes_back_whole(path):
    assert not load_archive(path).records
    save_archive(path, example())
    assert contents(load_archive(path)) == contents(example())


@pytest.mark.parametrize("version", range(1, store_module.FORMAT + 1))
def test_every_format_opens_whole(path, version):
    shutil.copy(FIXTURES / f"format-{version}.npz", path)
    assert contents(load_archive(path)) == contents(example())


def test_what_one_part_lacks_is_not_stored_as_fetched(path):
    archive, last = example(), NOW // STEP
    archive.records[DB.key].fetched["tasks"] -= Intervals.of(last - 20, last - 10)
    save_archive(path, archive)
    assert load_archive(path).records[DB.key].fetched == archive.records[DB.key].fetched


def test_a_newer_format_is_left_untouched(path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(store_module, "FORMAT", store_module.FORMAT + 1)
        save_archive(path, example())
    before = path.read_bytes()
    with pytest.raises(NewerStateError, match="newer loadseer"):
        load_archive(path)
    assert path.read_bytes() == before


def flip_a_load(data):
    return data.replace(np.float32(2.5).tobytes(), np.float32(3.5).tobytes())


@pytest.mark.parametrize("damage", [lambda _: b"", lambda data: data[:-40], flip_a_load])
def test_a_damaged_file_is_set_aside(path, caplog, damage):
    save_archive(path, example())
    damaged = damage(path.read_bytes())
    path.write_bytes(damaged)
    assert load_archive(path).records == {}
    (aside,) = path.parent.glob("history.damaged-*")
    assert aside.read_bytes() == damaged
    assert aside.name in caplog.text


def test_no_flipped_bit_gives_other_records(path):
    # Longer than zipfile reads ahead, so that reading an array need not reach its checksum.
    archive = example([1] * 2000)
    save_archive(path, archive)
    whole = path.read_bytes()
    headers = [at for at in range(len(whole)) if whole[at : at + 8].count(b"\x80?") < 2]
    choices = random.Random(0)
    for at in choices.sample(headers, 400):
        path.write_bytes(
            whole[:at] + bytes([whole[at] ^ 1 << choices.randrange(8)]) + whole[at + 1 :]
        )
        assert contents(load_archive(path)) in (contents(archive), contents(Archive()))


def test_a_damaged_file_that_cannot_be_set_aside_stays_and_names_the_flag(tmp_path):
    path = tmp_path / f"{'h' * 250}.npz"  # too long a name for another suffix
    path.write_bytes(b"damaged")
    with pytest.raises(UserError, match=r"is damaged .* --state-dir"):
        load_archive(path)
    assert path.read_bytes() == b"damaged"


def test_a_full_disk_leaves_the_last_file(path):
    save_archive(path, example())
    path.with_suffix(".draft").symlink_to("/dev/full")
    with pytest.raises(OSError, match="No space"):
        save_archive(path, Archive())
    assert len(load_archive(path).records) == 2


def test_a_second_user_of_the_folder_is_refused(path):
    with pytest.raises(UserError, match="another loadseer"), state_folder(path.parent):
        pass


def test_a_folder_that_cannot_be_made_names_the_flag(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UserError, match="--state-dir"), state_folder(tmp_path / "file/state"):
        pass
