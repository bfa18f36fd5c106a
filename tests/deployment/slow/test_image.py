"""The Dockerfile, built by buildah on a local base, and both programs run from the image."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import psutil
import pytest
import requests

from tests.deployment.files import DOCKER, compose_services, default_command, mounts
from tests.deployment.slow.tools import BIN, TOOLS, output_of
from tests.exporter.fake_proc import Scrape
from tests.programs import ROOT, eventually, free_address, running
from tests.prometheus import prometheus, scrape_job

USER = 10460
POLICY = f"--signature-policy={TOOLS}/conda/etc/containers/policy.json"
# Without limits of its own, buildah asks for more than some machines allow.
LIMITS = ["--ulimit=nofile=4096:4096", "--ulimit=nproc=4096:4096"]


class Buildah:
    def __init__(self, folder):
        self.folder = folder
        helpers = TOOLS / "debian/usr/lib/podman"
        (folder / "containers.conf").write_text(f'[engine]\nhelper_binaries_dir = ["{helpers}"]\n')
        self._env = {"CONTAINERS_CONF": f"{folder}/containers.conf", "PATH": os.environ["PATH"]}
        store = [f"--root={folder}/store", f"--runroot={folder}/run", "--storage-driver=vfs"]
        self._command = [str(BIN / "buildah"), *store]

    def __call__(self, *arguments):
        return output_of(*self._command, *arguments, env=self._env).strip()

    @contextlib.contextmanager
    def start(self, *arguments):
        """A server, which must stop cleanly on SIGTERM."""
        with running(*self._command, *arguments, env=self._env, stdin=subprocess.DEVNULL) as outer:
            yield
            # Told to stop, buildah would kill it.
            psutil.Process(outer.pid).children(recursive=True)[-1].terminate()
            assert outer.wait(60) == 0


def download_wheels(folder):
    """With this machine's pip settings, which the build knows nothing of."""
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    needed = settings["build-system"]["requires"] + settings["project"]["dependencies"]
    for_the_base = ["--only-binary=:all:", "--python-version=3.11"]
    output_of(sys.executable, "-m", "pip", "download", "--dest", folder, *for_the_base, *needed)
    (folder / "pip.conf").write_text("[global]\nno-index = true\nfind-links = /wheels\n")
    return [f"--volume={folder}:/wheels:ro", f"--volume={folder}/pip.conf:/etc/pip.conf:ro"]


@pytest.fixture(scope="module")
def buildah(tmp_path_factory):
    """With a container of the image, named `test`."""
    buildah = Buildah(tmp_path_factory.mktemp("image"))
    base = buildah("from", POLICY, "scratch")
    buildah("add", base, TOOLS / "base", "/")
    buildah("config", "--env=PATH=/usr/sbin:/usr/bin", base)
    buildah("commit", POLICY, "--rm", base, "base")
    buildah(
        *["build", POLICY, *LIMITS, "--isolation=chroot", "--pull=never", "--build-arg=BASE=base"],
        *download_wheels(buildah.folder / "wheels"),
        *["--file", DOCKER / "Dockerfile", "--tag=loadseer", ROOT],
    )
    buildah("from", POLICY, *LIMITS, "--pull=never", "--name=test", "loadseer")
    yield buildah
    shutil.rmtree(buildah.folder)


def run_arguments(command, volumes=()):
    volumes = [f"--volume={source}:{target}" for target, source in dict(volumes).items()]
    return ["run", "--isolation=chroot", "--cap-drop=ALL", *volumes, "test", "--", *command]


def start_service(buildah, name, address, state, **replaced_files):
    """With the command and the mounts that Compose gives it."""
    state.mkdir()
    os.chown(state, USER, USER)
    service = compose_services()[name]
    volumes = {
        target: state if isinstance(source, str) else replaced_files.get(source.stem, source)
        for target, source in mounts(service).items()
    }
    command = [*service["command"], f"--web.listen-address={address}"]
    return buildah.start(*run_arguments(command, volumes))


def scrape(address):
    return Scrape(requests.get(f"http://{address}/metrics", timeout=60).text)


def test_it_runs_as_a_numbered_user_who_cannot_change_the_programs(buildah):
    config = json.loads(buildah("inspect", "--type=image", "loadseer"))["OCIv1"]["config"]
    assert config["User"] == f"{USER}:{USER}"
    assert buildah(*run_arguments(["id", "-u"])) == str(USER)
    folders = ["/opt", "/var/lib/loadseer"]
    writable = buildah(*run_arguments(["find", *folders, "-maxdepth", "4", "-writable"]))
    assert writable == "/var/lib/loadseer"


def test_it_holds_the_assets_and_no_sources_or_build_tools(buildah):
    assert "loadseer-host.json" in buildah(
        *run_arguments(["sh", "-c", "loadseer assets /tmp/a && find /tmp/a && rm -r /tmp/a"])
    )
    root = Path(buildah("mount", "test"))
    assert not (root / "src").exists()
    assert not (root / "opt/loadseer/bin/pip").exists()
    size = output_of("du", "--summarize", "--block-size=1M", root / "opt/loadseer").split()[0]
    print(f"The programs and their libraries take {size} MiB")
    assert int(size) < 150


def test_its_own_command_serves_a_forecast(buildah, tmp_path):
    os.chown(tmp_path, USER, USER)
    address = free_address()
    command = [*default_command(), f"--web.listen-address={address}"]
    with buildah.start(*run_arguments(command, {"/var/lib/loadseer": tmp_path})):
        assert eventually(lambda: scrape(address).select("loadseer_forecast_load"), 200)
        assert requests.get(f"http://{address}/", timeout=60).ok


def test_the_exporter_sees_the_hosts_tasks_and_the_sidecar_forecasts_it(buildah, tmp_path):
    exporter, sidecar = free_address(), free_address()
    jobs = [scrape_job("loadseer-exporter", exporter)]
    config = tmp_path / "loadseer.yml"
    with (
        prometheus(tmp_path, jobs=jobs) as server,
        start_service(buildah, "loadseer-exporter", exporter, tmp_path / "exporter"),
    ):
        with running("sha256sum", "/dev/zero"):
            task = 'loadseer_task_cpu_ratio{name="sha256sum",user="root",args_hash!=""}'
            eventually(lambda: server.query(task), 200)
        assert eventually(lambda: server.query("loadseer_fair_share_ratio"))
        assert not server.query("loadseer_exporter_source_up == 0 or loadseer_processes_hidden > 0")

        config.write_text(f"prometheus: {{url: {server.url}}}")
        state = tmp_path / "sidecar"
        with start_service(buildah, "loadseer", sidecar, state, loadseer=config):
            eventually(lambda: scrape(sidecar).select("loadseer_forecast_load"), 200)
    assert (tmp_path / "exporter/tasks.json").exists()
    assert list(state.glob("*.npz"))
    # Compose and Kubernetes make the rest read-only.
    root = Path(buildah("mount", "test"))
    assert not [*(root / "tmp").iterdir(), *(root / "var/tmp").iterdir()]
