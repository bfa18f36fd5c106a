#!/bin/sh
# What Linux says of 32 busy processes under a CPU limit, in a virtual machine with 4 CPUs.
# Usage: throttled_threads.sh VMLINUZ STATIC_BUSYBOX > readings.csv    (needs qemu and cpio)
# Every 15 s it prints the load, procs_running, and each CPU's idle, running and waiting seconds.
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/root/bin" "$work/root/proc" "$work/root/cgroup" "$work/root/dev"
cp "$2" "$work/root/bin/busybox"
cat >"$work/root/init" <<'INIT'
#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc proc /proc
mount -t devtmpfs dev /dev
mount -t cgroup2 cgroup /cgroup
echo +cpu >/cgroup/cgroup.subtree_control
mkdir /cgroup/pod
watch_with() {
    echo "$1 100000" >/cgroup/pod/cpu.max
    for _ in $(seq "$2"); do
        sleep 15
        awk -v quota="$1" '
            FILENAME ~ /uptime/ { time = $1 }
            FILENAME ~ /loadavg/ { load = $1; split($4, threads, "/") }
            FILENAME == "/proc/stat" && /^cpu[0-9]/ { idle[$1] = $5 / 100 }
            FILENAME ~ /schedstat/ && /^cpu/ {
                printf "row %s,%s,%s,%s,%s,%s,%.2f,%.2f\n", quota, time, load, threads[1],
                    substr($1, 4), idle[$1], $8 / 1e9, $9 / 1e9
            }' /proc/uptime /proc/loadavg /proc/stat /proc/schedstat
    done
}
echo 100000 >/cgroup/pod/cpu.max
for _ in $(seq 32); do
    sh -c 'echo $$ >/cgroup/pod/cgroup.procs; while :; do :; done' &
done
echo
echo "row quota,time,load1,procs_running,cpu,idle,running,waiting"
watch_with 100000 13
watch_with max 4
poweroff -f
INIT
chmod +x "$work/root/init"
(cd "$work/root" && find . | cpio --quiet -o -H newc) >"$work/initrd"
qemu-system-x86_64 -smp 4 -m 256 -nic none -nographic -no-reboot -kernel "$1" \
    -initrd "$work/initrd" -append 'console=ttyS0 quiet panic=-1' </dev/null |
    sed -un 's/^row \(.*\)\r$/\1/p'
