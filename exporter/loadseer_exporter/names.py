"""The names of the exporter's metrics, as they appear in a scrape."""

LOAD1 = "loadseer_load1"
LOAD5 = "loadseer_load5"
LOAD15 = "loadseer_load15"
VMSTAT_R = "loadseer_vmstat_r"
RUNNABLE_SECONDS = "loadseer_runnable_seconds_total"
CPU_SECONDS = "loadseer_cpu_seconds_total"
CPUS = "loadseer_cpus"

FAIR_SHARE = "loadseer_fair_share_ratio"
FAIR_CPUS = "loadseer_fair_share_cpus"
LOGIN_OWN_GROUP = "loadseer_login_own_group"
LOGIN_QUOTA = "loadseer_login_quota_cpus"

MEMORY_TOTAL = "loadseer_memory_total_bytes"
MEMORY_AVAILABLE = "loadseer_memory_available_bytes"
SWAP_TOTAL = "loadseer_swap_total_bytes"
SWAP_USED = "loadseer_swap_used_bytes"
SWAPPED_PAGES = "loadseer_swapped_pages_total"
PRESSURE_SECONDS = "loadseer_pressure_seconds_total"

TASK_START = "loadseer_task_start_timestamp_seconds"
TASK_END = "loadseer_task_end_timestamp_seconds"
TASK_CPU_SECONDS = "loadseer_task_cpu_seconds"
TASK_CPU_RATIO = "loadseer_task_cpu_ratio"
UNLISTED_TASKS = "loadseer_unlisted_tasks"
UNLISTED_CPU_SECONDS = "loadseer_unlisted_cpu_seconds_total"
USER_CPU_SECONDS = "loadseer_user_cpu_seconds_total"
PROCESSES_HIDDEN = "loadseer_processes_hidden"
ACCOUNTING_RECORDS = "loadseer_accounting_records_total"

HOST_INFO = "loadseer_host_info"
BUILD_INFO = "loadseer_exporter_build_info"
SOURCE_UP = "loadseer_exporter_source_up"
COLLECT_DURATION = "loadseer_exporter_collect_duration_seconds"

# The values of `mode` on CPU_SECONDS, in the order of the kernel's columns.
CPU_MODES = ("user", "nice", "system", "idle", "iowait", "irq", "softirq", "steal")
TASK_LABELS = ("user", "name", "args_hash", "slot")
# The value of `source` on SOURCE_UP that says a host's tasks are watched.
TASKS_SOURCE = "tasks"
