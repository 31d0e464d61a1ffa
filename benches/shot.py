"""Time a whole shot, by default the shipped fireball, at several thread counts or beside history.

    python benches/shot.py [--earlier BINARY SCENE] [--threads N ...] [--keep DIR] [-- FLAG ...]

`--earlier` is a binary built from history, and the scene that it shipped. The flags go to every
command, such as `-- --quality preview --frames 1-6`. Use an idle machine with 60 GB of free disk.
"""

import argparse
import os
import shutil
import tempfile
from pathlib import Path

from timing import timed

ROOT = Path(__file__).resolve().parent.parent


def shot(binary: Path, scene: Path, output: Path, flags: list[str]) -> tuple[float, float]:
    """Prints each command's cost, and returns their seconds and their CPU seconds."""
    runs = []
    for command in ("simulate", "render"):
        runs.append(run := timed([str(binary), command, str(scene), "-o", str(output), *flags]))
        cost = f"{run.seconds:.1f} s, {run.cpu_seconds:.0f} CPU s, {run.peak_bytes / 1e9:.1f} GB"
        stages = [line for line in run.output.splitlines() if " frames in " in line]
        print(f"  {command}: {cost} ({'; '.join(stages)})", flush=True)
    return sum(run.seconds for run in runs), sum(run.cpu_seconds for run in runs)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("flags", nargs="*")
    parser.add_argument("--flashpot", type=Path, default=ROOT / "target/release/flashpot")
    parser.add_argument("--scene", type=Path, default=ROOT / "scenes/fireball.toml")
    parser.add_argument("--earlier", type=Path, nargs=2, metavar=("BINARY", "SCENE"))
    parser.add_argument("--threads", type=int, nargs="+", default=[os.cpu_count()])
    parser.add_argument("--keep", type=Path, help="a folder for this build's pictures and stats")
    arguments = parser.parse_args()
    builds = [(arguments.flashpot, arguments.scene), *filter(None, [arguments.earlier])]
    for threads in arguments.threads:
        costs, flags = [], [*arguments.flags, f"--threads={threads}"]
        for binary, scene in builds:
            print(f"{binary}, {threads} threads", flush=True)
            with tempfile.TemporaryDirectory() as folder:
                output = Path(folder) / "shot"
                costs.append(shot(binary, scene, output, flags))
                if arguments.keep and len(costs) == 1:
                    large = shutil.ignore_patterns("cache", "upres", "state")
                    shutil.copytree(output, arguments.keep, ignore=large, dirs_exist_ok=True)
        if arguments.earlier:
            seconds, cpu_seconds = (ours / theirs for ours, theirs in zip(*costs, strict=True))
            print(f"over the earlier one: {seconds:.2f} of the time, {cpu_seconds:.2f} of the CPU")


if __name__ == "__main__":
    main()
