"""A Slurm cluster of one node for the tests. It needs root.

Its daemons have a network and a tree of processes to themselves, so nothing else can reach them,
and all end with the first.
"""

import contextlib
import os
import socket
import subprocess
import tempfile
import time
from pathlib import Path

# glibc resolves no address on a machine whose only one is 127.0.0.1.
DAEMONS = """
ip link set lo up
ip address add 127.0.1.1/8 dev lo
mungekey --create --keyfile "$PWD/key"
munged --force --key-file key --socket "$PWD/socket" --pid-file pid --log-file log --seed-file seed
slurmctld -D &
slurmd -D &
wait
"""


def configuration(folder):
    host = socket.gethostname().partition(".")[0]
    settings = {
        "ClusterName": "tests",
        "SlurmctldHost": f"{host}(127.0.0.1)",
        "SlurmUser": "root",
        "AuthInfo": f"socket={folder}/socket",
        "StateSaveLocation": folder,
        "SlurmdSpoolDir": folder / "spool",
        "SlurmctldPidFile": folder / "slurmctld.pid",
        "SlurmdPidFile": folder / "slurmd.pid",
        "ProctrackType": "proctrack/pgid",
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_CPU",
        "SchedulerParameters": "sched_interval=1,batch_sched_delay=0",
        # Two tasks run at once, whatever the machine has.
        "SlurmdParameters": "config_overrides",
        "NodeName": f"{host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=4000",
        "PartitionName": "tests Nodes=ALL Default=YES",
    }
    return "".join(f"{key}={value}\n" for key, value in settings.items())


@contextlib.contextmanager
def cluster():
    """Yields the words that run a command inside it."""
    with tempfile.TemporaryDirectory() as name, tempfile.TemporaryFile() as log:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "slurm.conf").write_text(configuration(folder))
        settings = ["env", f"SLURM_CONF={folder}/slurm.conf"]
        apart = ["unshare", "--net", "--pid", "--mount-proc", "--kill-child"]
        command = [*settings, *apart, "sh", "-ec", DAEMONS]
        with subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as daemons:
            try:
                inside = ["nsenter", f"--net=/proc/{daemons.pid}/ns/net", *settings]
                for _ in range(60):
                    time.sleep(0.5)
                    if (folder / "slurmd.pid").exists() and is_idle(inside):
                        break
                else:
                    raise AssertionError(os.pread(log.fileno(), 8000, 0).decode())
                yield inside
            finally:
                daemons.kill()


def is_idle(inside):
    command = [*inside, "sinfo", "--noheader", "--format=%T"]
    return subprocess.run(command, capture_output=True, check=False).stdout == b"idle\n"
