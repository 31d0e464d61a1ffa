#!/usr/bin/env python3
"""Runs scenes, and prints what `flashpot check` estimated beside what they took."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import timed

ROOT = Path(__file__).resolve().parents[1]
# For each of check's figures: the unit that it is printed in, and the factor that it may be off by.
FIGURES = {"seconds": (1.0, 3.0), "memory": (1e6, 2.0), "disk": (1e6, 2.0)}


def measure(command: list[str]) -> dict[str, float]:
    """Seconds are those of the processor, on all threads together."""
    with tempfile.TemporaryDirectory() as folder:
        run = timed([*command, "-o", folder])
        disk = sum(file.stat().st_size for file in Path(folder).rglob("*") if file.is_file())
    return {"seconds": run.cpu_seconds, "memory": run.peak_bytes, "disk": disk}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="*", type=Path, default=sorted(ROOT.glob("scenes/*.toml")))
    parser.add_argument("--quality", default="draft")
    parser.add_argument("--flashpot", default=str(ROOT / "target/release/flashpot"))
    arguments = parser.parse_args()

    print("| Scene | Processor seconds | Memory, MB | Disk, MB |\n|---|---|---|---|")
    misses = []
    for scene in arguments.scenes:
        shot = [str(scene), "--quality", arguments.quality]
        check = [arguments.flashpot, "check", *shot, "--threads=1", "--json"]
        estimate = json.loads(subprocess.check_output(check))
        taken = measure([arguments.flashpot, "run", *shot])
        # check rounds up to whole seconds.
        taken["seconds"] = max(taken["seconds"], 1.0)
        cells = []
        for name, (unit, factor) in FIGURES.items():
            cells.append(f"{estimate[name] / unit:.4g} / {taken[name] / unit:.4g}")
            if not 1 / factor <= estimate[name] / taken[name] <= factor:
                misses.append(f"{scene.stem}: {name} is off by more than a factor of {factor:g}")
        print(f"| `{scene.stem}` | {' | '.join(cells)} |", flush=True)
    sys.exit("\n".join(misses) or None)


if __name__ == "__main__":
    main()
