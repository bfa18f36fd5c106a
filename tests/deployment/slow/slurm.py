"""A real Slurm of one node with 8 CPUs, on loopback. Its two partitions share that node."""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from tests.deployment.slow.tools import TOOLS, attempt, output_of
from tests.programs import eventually, free_address, running

USR = TOOLS / "slurm/usr"


class Cluster:
    def __init__(self, folder):
        self.folder, self._daemons, self._stack = folder, {}, contextlib.ExitStack()
        (self._plugins,) = USR.glob("lib/*/slurm-wlm")
        self.env = os.environ | {
            "PATH": f"{USR}/bin:{os.environ['PATH']}",
            "LD_LIBRARY_PATH": f"{self._plugins}:{self._plugins.parent}",
            "SLURM_CONF": f"{folder}/slurm.conf",
        }

    def run(self, *command):
        return output_of(*command, env=self.env, cwd=self.folder).strip()

    def submit(self, script, *flags):
        return self.run("sbatch", "--parsable", "--output=/dev/null", *flags, "--wrap", script)

    def states(self):
        return dict(line.split() for line in self.run("squeue", "-hro", "%i %T").splitlines())

    def start(self):
        folder, database = self.folder, free_address().split(":")[1]
        self._configure(database)
        for name in ("slurmctld", "slurmd", "slurmstepd"):  # under Debian's names they crash
            (folder / name).symlink_to(USR / f"sbin/{name}-wlm")
        self.run(USR / "sbin/mungekey", "-c", "-k", folder / "munge.key")
        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        self._start(USR / "sbin/munged", "-F", f"--socket={folder}/munge.socket", *files)

        data = ["--no-defaults", f"--basedir={USR}", f"--datadir={folder}/database"]
        socket = f"--socket={folder}/database.socket"
        self.run("mariadb-install-db", *data)
        listen = ["--bind-address=127.0.0.1", f"--port={database}", socket]
        self._start(USR / "sbin/mariadbd", *data, "--user=root", *listen)
        grant = "grant all on slurm_acct_db.* to slurm@localhost identified by 'test'"
        self._await("mariadb", "--no-defaults", socket, "-e", grant)

        self._start(USR / "sbin/slurmdbd", "-D")
        self._await("sacctmgr", "show", "cluster")
        self._start(folder / "slurmctld", "-D")
        self._start(folder / "slurmd", "-D", "-N", "n1", "-d", folder / "slurmstepd")
        eventually(lambda: attempt("sinfo", "-ho", "%T", env=self.env).stdout == "idle\n")

    @contextlib.contextmanager
    def frozen(self, *names):
        """These daemons take connections, and never answer."""
        with contextlib.ExitStack() as stack:
            for name in names:
                self._daemons[name].send_signal(signal.SIGSTOP)
                stack.callback(self._daemons[name].send_signal, signal.SIGCONT)
            yield

    def close(self):
        try:
            if "slurmd" in self._daemons:
                self.run("scancel", "--user=root")
                eventually(lambda: not self.states())
        finally:
            self._stack.close()

    def _start(self, path, *arguments):
        log = self._stack.enter_context((self.folder / f"{path.name}.out").open("w"))
        options = {"env": self.env, "cwd": self.folder, "stdout": log, "stderr": subprocess.STDOUT}
        process = self._stack.enter_context(running(str(path), *arguments, **options))
        self._daemons[path.name] = process

    def _await(self, *command):
        eventually(lambda: attempt(*command, env=self.env).returncode == 0)

    def _configure(self, database_port):
        folder = self.folder
        accounting, controller, node = (free_address().split(":")[1] for _ in range(3))
        common = f"""SlurmUser=root AuthType=auth/munge AuthInfo=socket={folder}/munge.socket
            PluginDir={self._plugins}"""
        of_accounting = f"""{common} CommunicationParameters=NoInAddrAny
            DbdHost=localhost DbdAddr=127.0.0.1 DbdPort={accounting} PidFile={folder}/slurmdbd.pid
            StorageType=accounting_storage/mysql StorageHost=127.0.0.1 StoragePort={database_port}
            StorageUser=slurm StoragePass=test"""
        of_cluster = f"""{common} CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
            ClusterName=test SlurmctldHost=localhost(127.0.0.1) MailProg=/bin/true
            SlurmctldPort={controller} SlurmctldPidFile={folder}/slurmctld.pid
            SlurmdPort={node} SlurmdPidFile={folder}/slurmd.pid
            StateSaveLocation={folder}/state SlurmdSpoolDir={folder}/spool
            ProctrackType=proctrack/pgid TaskPlugin=task/none SelectType=select/cons_tres
            JobAcctGatherType=jobacct_gather/linux SlurmdParameters=config_overrides
            AccountingStorageType=accounting_storage/slurmdbd AccountingStorageHost=127.0.0.1
            AccountingStoragePort={accounting} AccountingStoragePass={folder}/munge.socket"""
        machines = [
            "NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 CPUs=8 RealMemory=4000",
            "PartitionName=main Nodes=n1 Default=YES DefMemPerCPU=100 State=UP",
            "PartitionName=debug Nodes=n1 DefMemPerCPU=100 State=UP",
        ]
        (folder / "slurmdbd.conf").write_text("\n".join([*of_accounting.split(), ""]))
        (folder / "slurmdbd.conf").chmod(0o600)
        (folder / "slurm.conf").write_text("\n".join([*of_cluster.split(), *machines, ""]))


@contextlib.contextmanager
def slurm():
    # Not pytest's folder: munged wants every folder above its socket to be open to all.
    folder = Path(tempfile.mkdtemp(prefix="slurm-"))
    folder.chmod(0o755)
    cluster = Cluster(folder)
    try:
        cluster.start()
        yield cluster
    finally:
        cluster.close()
    shutil.rmtree(folder)  # after a failure, its logs stay
