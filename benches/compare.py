"""Run Flashpot beside a peer on the same work, and print the ratios.

    python benches/compare.py [plume] [cloud] [dam-break] [caustic] [glass] [beam] [drop] [vdb]

Needs `blender` and `ccx` on the path, LLVM 19 for Mitsuba, and a Python 3.11 with
benches/requirements.txt. Use an idle machine.
Our times are for the whole process, files included, and the best of `--repeats` runs.
"""

import argparse
import csv
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

HERE = Path(__file__).resolve().parent
PEERS = HERE / "peers"
sys.path.insert(0, str(PEERS))
from common import blender_openvdb  # noqa: E402
from efficiency import read  # noqa: E402

os.environ.setdefault("DRJIT_LIBLLVM_PATH", "libLLVM-19.so")

# The relMSE of the room's reference, from the variance between its seeds.
ROOM_FLOOR = 0.00027
PLUME_CELLS = 128
VDB_COPIES = 4
PLUME_VOXEL = 2 / PLUME_CELLS


@dataclass
class Run:
    seconds: float
    peak_bytes: int
    output: str


@dataclass
class Bench:
    flashpot: Path
    folder: Path
    repeats: int

    def ours(self, command: str, scene: str, *edits: str) -> Run:
        line = [str(self.flashpot), *command.split(), str(HERE / "scenes" / scene)]
        line += ["-o", str(self.folder), "--force"]
        line += [word for edit in edits for word in ("--set", edit)]
        runs = [timed(line) for _ in range(self.repeats)]
        return min(runs, key=lambda run: run.seconds)


def timed(line: list[str]) -> Run:
    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        process = subprocess.Popen(line, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        log.seek(0)
        output = log.read().decode()
    if status != 0:
        sys.exit(output)
    return Run(seconds, usage.ru_maxrss * 1024, output)


def result_of(*line: object) -> dict[str, Any]:
    """The JSON line that a peer script prints."""
    output = subprocess.run(list(map(str, line)), check=True, capture_output=True, text=True)
    return dict(json.loads(next(row for row in output.stdout.splitlines() if row.startswith("{"))))


def amount_and_height(layers: np.ndarray) -> tuple[float, float]:
    """From each layer's sum: the smoke's integral in m^2, and the height below which 99 % lies."""
    below = np.cumsum(layers, dtype=np.float64)
    height = (np.searchsorted(below, 0.99 * below[-1]) + 1) * PLUME_VOXEL
    return float(below[-1] * PLUME_VOXEL**3), float(height)


def plume(bench: Bench) -> None:
    mantaflow = ("blender", "-b", "-P", PEERS / "smoke_mantaflow.py", "--", "--res", PLUME_CELLS)
    final = bench.folder / "mantaflow.npy"
    adaptive, dense = result_of(*mantaflow, "--adaptive"), result_of(*mantaflow, "--out", final)
    amount, height = amount_and_height(np.load(final).sum(axis=(1, 2)))
    rivals = {
        "true": ("adaptive Mantaflow, whole run", adaptive["seconds"]),
        "false": ("dense Mantaflow, solver alone", dense["solver_s_per_step"] * dense["steps"]),
    }
    for sparse, (rival, seconds) in rivals.items():
        run = bench.ours("simulate", "plume.toml", f"gas.sparse={sparse}")
        density = np.zeros((PLUME_CELLS,) * 3, np.float32)
        last = bench.folder / "cache" / "gas.0048.vdb"
        blender_openvdb().read(str(last), "density").copyToArray(density)
        our_amount, our_height = amount_and_height(density.sum(axis=(0, 1)))
        print(f"plume, sparse = {sparse}: {seconds / run.seconds:.1f} times as fast as {rival}")
        print(f"  {run.seconds:.2f} s against {seconds:.2f} s")
        print(f"  smoke {our_amount:.4f} m^2 against {amount:.4f}")
        print(f"  height {our_height:.3f} m against {height:.3f}")
        if sparse == "false":
            print(f"  {run.peak_bytes / PLUME_CELLS**3:.0f} bytes a voxel at the peak")


def score(image: Path, seconds: float, name: str = "cloud", floor: float = 0) -> dict[str, Any]:
    script, reference = PEERS / "efficiency.py", PEERS / f"{name}-reference.exr"
    options = ("--seconds", seconds, "--floor", floor)
    return result_of(sys.executable, script, image, reference, *options)


def cloud(bench: Bench) -> None:
    volume, picture = bench.folder / "cloud.vdb", bench.folder / "cycles.exr"
    result_of(sys.executable, PEERS / "make_cloud.py", "--out", volume)
    cycles = result_of(
        sys.executable, PEERS / "volume_cycles.py", "--cloud", volume, "--out", picture
    )
    theirs = score(picture, cycles["seconds"])
    print(f"cloud, Cycles: {cycles['seconds']:.2f} s, relMSE {theirs['rel_mse']:.5f}")

    def render(method: str, samples: int) -> tuple[float, dict[str, Any]]:
        edits = (f"render.method='{method}'", f"render.samples={samples}")
        file = f"volume.cloud.file={json.dumps(str(volume), ensure_ascii=False)}"
        seconds = bench.ours("render", "cloud.toml", file, *edits).seconds
        return seconds, score(bench.folder / "exr" / "cloud.0001.exr", seconds)

    def details(samples: int, seconds: float, ours: dict[str, Any]) -> str:
        error = f"relMSE {ours['rel_mse']:.5f}, mean {ours['mean_error']:+.2%}"
        return f"  {samples} samples, {seconds:.2f} s, {error}"

    seconds, ours = render("path", 64)
    print(f"cloud, path: {ours['efficiency'] / theirs['efficiency']:.1f} times the efficiency")
    print(details(64, seconds, ours))
    for samples in (1, 2, 4, 8, 16):
        seconds, ours = render("march", samples)
        if ours["rel_mse"] <= theirs["rel_mse"]:
            print(f"cloud, march: the same error {cycles['seconds'] / seconds:.1f} times as fast")
            break
    else:
        print("cloud, march: does not reach the error of Cycles")
    print(details(samples, seconds, ours))


def caustic(bench: Bench) -> None:
    seconds = bench.ours("render", "caustic.toml").seconds
    ours = score(bench.folder / "exr" / "caustic.0001.exr", seconds, "caustic", ROOM_FLOOR)
    print(f"caustic, photon: {seconds:.2f} s, relMSE {ours['rel_mse']:.5f}", end=", ")
    print(f"mean {ours['mean_error']:+.2%}")
    picture = bench.folder / "peer.exr"
    for rival, script, *options in (
        ("Mitsuba's light tracer", "caustic_mitsuba.py", "--integrator", "ptracer"),
        ("Cycles", "caustic_cycles.py"),
    ):
        run = result_of(sys.executable, PEERS / script, *options, "--spp", 128, "--out", picture)
        theirs = score(picture, run["seconds"], "caustic", ROOM_FLOOR)
        print(f"  {ours['efficiency'] / theirs['efficiency']:.1f} times the efficiency of {rival}")
        print(f"    {run['seconds']:.2f} s, relMSE {theirs['rel_mse']:.5f}")


def glass(bench: Bench) -> None:
    def blocks(image: Path) -> np.ndarray:
        return np.asarray(read(image).reshape(6, 12, 8, 12, 3).mean(axis=(1, 3)))

    picture = bench.folder / "mitsuba.exr"
    result_of(sys.executable, PEERS / "glass_mitsuba.py", "--spp", 4096, "--out", picture)
    knot = json.dumps(str(bench.folder / "knot.obj"), ensure_ascii=False)
    for method in ("path", "photon"):
        edits = (f"object.knot.shape.mesh.file={knot}", f"render.method='{method}'")
        Bench(bench.flashpot, bench.folder, 1).ours("render", "glass.toml", *edits)
        ratios = blocks(bench.folder / "exr" / "glass.0001.exr") / blocks(picture)
        print(f"glass, {method}: within {abs(ratios - 1).max():.2%} of Mitsuba in every block")


def dam_break(bench: Bench) -> None:
    dfsph = result_of(sys.executable, PEERS / "sph_splishsplash.py", "--method", "dfsph")
    run = bench.ours("simulate", "dam-break.toml")
    rows = list(csv.DictReader((bench.folder / "stats.csv").read_text().splitlines()))
    front, height = (float(rows[-1][f"liquid.water.{key}"]) for key in ("front", "mean_height"))
    compression = max(float(row["liquid.water.mean_compression"]) for row in rows)
    print(f"dam break: {dfsph['seconds'] / run.seconds:.1f} times as fast as SPlisHSPlasH's DFSPH")
    print(f"  {run.seconds:.2f} s against {dfsph['seconds']:.2f} s")
    print(f"  front {front:.3f} m against {dfsph['front_m']:.3f}")
    print(f"  mean height {height:.3f} m against {dfsph['mean_height_m']:.3f}")
    print(f"  mean compression at most {compression:.2%}")
    dam_break_scaling(bench)


def dam_break_scaling(bench: Bench) -> None:
    """Two frames at each size, shortened so that all sizes take the same number of steps."""
    for spacing in (0.02, 0.01, 0.00543):
        edits = (f"liquid.water.spacing={spacing}", f"time.speed={20 * spacing}", "time.frames=2")
        check = [str(bench.flashpot), "check", str(HERE / "scenes" / "dam-break.toml")]
        report = subprocess.check_output(check + [f"--set={edit}" for edit in edits], text=True)
        particles, steps = map(int, re.findall(r"(\d+) particles, (\d+) steps", report)[0])
        run = bench.ours("simulate", "dam-break.toml", *edits)
        print(
            f"  {particles} particles: {run.seconds / (2 * steps * particles) * 1e9:.0f} ns each a"
            f" step, {run.peak_bytes / particles:.0f} bytes each at the peak"
        )


def beam(bench: Bench) -> None:
    """Both programs read the same deck."""
    deck = bench.folder / "beam.inp"
    for analysis in ("static", "modes"):
        line = (sys.executable, PEERS / "fem_calculix.py", "--analysis", analysis, "--deck", deck)
        runs = [result_of(*line) for _ in range(bench.repeats)]
        ccx = min(runs, key=lambda run: float(run["seconds"]))
        mesh = f"solid.beam.mesh={json.dumps(str(deck), ensure_ascii=False)}"
        run = bench.ours(f"analyze {analysis} --json", "beam.toml", mesh)
        found = json.loads(run.output)["beam"]
        if analysis == "static":
            pairs = [(found["load_displacements"][0][2], ccx["tip_m"])]
        else:
            pairs = list(zip(found["hertz"], ccx["hertz"], strict=True))
        print(f"beam, {analysis}: {ccx['seconds'] / run.seconds:.1f} times as fast as CalculiX")
        print(f"  {run.seconds:.2f} s against {ccx['seconds']:.2f} s")
        print(f"  {run.peak_bytes >> 20} MiB against {ccx['peak_rss_mib']}")
        print(f"  within {max(abs(ours / theirs - 1) for ours, theirs in pairs):.3%}")


def drop(bench: Bench) -> None:
    """No peer. A frame's time is that between two files."""
    run = bench.ours("simulate", "drop.toml")
    written = [file.stat().st_mtime for file in sorted((bench.folder / "cache").glob("*.ply"))]
    print(f"drop: {run.seconds / len(written):.2f} s a frame, {run.peak_bytes >> 20} MiB")
    print(f"  the slowest frame takes {np.diff(written).max():.2f} s")


def vdb(bench: Bench) -> None:
    """The cloud's density, 64 times over. `check` reads it; `export` does twice, and writes it."""
    os.environ["OPENVDB_DISABLE_DELAYED_LOAD"] = "1"
    openvdb, theirs = blender_openvdb(), str(bench.folder / "big.vdb")
    result_of(sys.executable, PEERS / "make_cloud.py", "--out", theirs)
    cloud, grid = np.zeros((128,) * 3, np.float32), openvdb.read(theirs, "density")
    grid.copyToArray(cloud)
    grid.copyFromArray(np.tile(cloud, (VDB_COPIES,) * 3))

    def best(work: Callable[[], object]) -> float:
        return min(timeit.repeat(work, number=1, repeat=bench.repeats))

    writing = best(lambda: openvdb.write(theirs, grids=[grid]))
    reading = best(lambda: openvdb.readAll(theirs))
    file = f"volume.cloud.file={json.dumps(theirs, ensure_ascii=False)}"
    read, both = (
        bench.ours(command, "cloud.toml", file).seconds for command in ("check", "export")
    )
    ours = bench.folder / "assets" / "cloud.vdb"
    assert openvdb.read(str(ours), "density").activeVoxelCount() == grid.activeVoxelCount()
    sizes = ours.stat().st_size, Path(theirs).stat().st_size
    print(
        f"vdb, {grid.activeVoxelCount()} voxels: our file is {sizes[0] / sizes[1]:.3f} of OpenVDB's"
    )
    print(f"  {sizes[0] / 1e6:.1f} MB against {sizes[1] / 1e6:.1f} MB")
    for verb, seconds, rival in (("read", read, reading), ("written", both - 2 * read, writing)):
        print(
            f"  {verb} {rival / seconds:.1f} times as fast: {seconds:.3f} s against {rival:.3f} s"
        )


def run_workloads(works: list[Callable[[Bench], None]], usage: str) -> None:
    """Builds Flashpot, and runs the workloads that the command line names."""
    workloads = {work.__name__.replace("_", "-"): work for work in works}
    parser = argparse.ArgumentParser(description=usage.splitlines()[0])
    parser.add_argument("workloads", nargs="*", help=f"{', '.join(workloads)}; by default all")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--flashpot", type=Path, help="a binary to time, in place of a new build")
    args = parser.parse_args()
    if unknown := set(args.workloads) - set(workloads):
        parser.error(f"unknown workload {unknown.pop()}: choose from {', '.join(workloads)}")

    if not args.flashpot:
        subprocess.run(["cargo", "build", "--release", "--quiet"], cwd=HERE.parent, check=True)
    flashpot = args.flashpot or HERE.parent / "target" / "release" / "flashpot"
    for name in args.workloads or workloads:
        with tempfile.TemporaryDirectory() as folder:
            workloads[name](Bench(flashpot, Path(folder), args.repeats))


if __name__ == "__main__":
    run_workloads([plume, cloud, dam_break, caustic, glass, beam, drop, vdb], __doc__)
