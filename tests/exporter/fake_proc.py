"""A /proc on disk that a test can change, laid out as proc(5) describes."""

import shutil

from prometheus_client import generate_latest
from prometheus_client.parser import text_string_to_metric_families

BOOT_TIME = 1_700_000_000
NOBODY = 64_001  # a user ID with no name, so that results do not depend on /etc/passwd
KERNEL_THREAD = 0x00200000
_COLUMNS = ["user", "nice", "system", "idle", "iowait", "irq", "softirq", "steal", "guest", "gnice"]


def stat_text(cpus, total=None, boot_time=BOOT_TIME):
    """`cpus` maps a CPU's number to its seconds by column. `total` defaults to their sum."""
    total = total or {name: sum(cpu.get(name, 0) for cpu in cpus.values()) for name in _COLUMNS}
    lines = [
        f"cpu{number} " + " ".join(str(round(seconds.get(name, 0) * 100)) for name in _COLUMNS)
        for number, seconds in {" ": total, **cpus}.items()
    ]
    return "\n".join(lines) + f"\nctxt 396208\nbtime {boot_time}\nprocs_running 1\n"


class FakeProc:
    """An idle two-CPU host, 1,000 s after boot."""

    def __init__(self, path):
        self.path = path
        self.uptime = 1000
        self.boot_time = BOOT_TIME
        self.busy_seconds = 0
        self.write("loadavg", "0.00 0.00 0.00 1/138 6542\n")
        self.write(
            "meminfo",
            "MemTotal: 8000 kB\nMemFree: 1000 kB\nMemAvailable: 6000 kB\n"
            "SwapTotal: 2000 kB\nSwapFree: 1500 kB\nHugePages_Total: 0\n",
        )
        self.write("vmstat", "nr_free_pages 250\npswpin 12\npswpout 34\n")
        for number, resource in enumerate(["cpu", "memory", "io"], 1):
            line = "{} avg10=0.00 avg60=0.00 avg300=0.00 total={}\n".format
            self.write(f"pressure/{resource}", line("some", number * 10**6) + line("full", 250_000))
        self.write("sys/kernel/hostname", "node7\n")
        self.write("sys/kernel/random/boot_id", "first-boot\n")
        self.process(1, "systemd", started=0, cpu=2)
        self.wait(0)

    def write(self, name, content):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def wait(self, seconds, busy=0):
        """Let time pass, in which the host as a whole uses `busy` CPU seconds."""
        self.uptime += seconds
        self.busy_seconds += busy
        self.write("uptime", f"{self.uptime:.2f} 0.00\n")
        cpu = {"user": self.busy_seconds / 2, "idle": self.uptime - self.busy_seconds / 2}
        self.write("stat", stat_text({0: cpu, 1: cpu}, boot_time=self.boot_time))

    def process(
        self,
        pid,
        name,
        started,
        cpu,
        command=("sim",),
        uid=NOBODY,
        state="R",
        threads=1,
        flags=0,
        parent=1,
        inherited=15.54,
    ):
        name = name if isinstance(name, bytes) else name.encode()
        ticks = round(cpu * 100)
        fields = f"{state} {parent} 1 1 0 -1 {flags} 9 0 0 0 {ticks - ticks // 10} {ticks // 10}"
        fields += f" {round(inherited * 100) - bool(inherited)} {int(bool(inherited))}"
        fields += f" 20 0 {threads} 0 {round(started * 100)}" + " 0" * 30
        self.write(f"{pid}/stat", b"%d (%b) %b\n" % (pid, name, fields.encode()))
        self.write(f"{pid}/status", f"Name:\tx\nUid:\t{uid}\t0\t0\t0\nGid:\t0\t0\t0\t0\n")
        self.write(f"{pid}/cmdline", "".join(word + "\0" for word in command))

    def exit(self, pid):
        shutil.rmtree(self.path / str(pid))


class Scrape:
    """A scrape as Prometheus would get it: rendered to text, then parsed."""

    def __init__(self, text):
        self.text = text
        families = text_string_to_metric_families(text)
        self.samples = [sample for family in families for sample in family.samples]

    @classmethod
    def of(cls, collector):
        return cls(generate_latest(collector).decode())

    def select(self, metric, **labels):
        return [
            sample
            for sample in self.samples
            if sample.name == metric and labels.items() <= sample.labels.items()
        ]

    def value(self, metric, **labels):
        """The value of the one matching series, or None if there is none."""
        found = self.select(metric, **labels)
        assert len(found) <= 1, found
        return found[0].value if found else None

    def label_values(self, metric, label):
        return sorted(sample.labels[label] for sample in self.select(metric))
