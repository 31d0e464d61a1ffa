"""Run Flashpot beside a peer on the same work, and print the ratios.

    python benches/compare.py [plume] [cloud] [fireball] [caustic] [dam-break] [beam] [vdb] [glass]

Needs `blender` and `ccx` on the path, LLVM 19 for Mitsuba, and a Python 3.11 with
benches/requirements.txt. Use an idle machine.
Our times are for the whole process, files included, and the best of `--repeats` runs.
"""

import argparse
import csv
import json
import os
import shutil
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from timing import Run, timed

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
# The peer makes no surface. surface.py times that.
NO_MESH = "liquid.water.draw='spheres'"


@dataclass
class Bench:
    flashpot: Path
    folder: Path
    repeats: int
    rows: list[str] = field(default_factory=list)

    def row(self, work: str, peer: str, ratio: str, ours: float, theirs: float) -> None:
        """Prints a result, and keeps it for the closing table."""
        self.rows.append(f"| {work} | {peer} | {ratio} | {ours:.2f} | {theirs:.2f} |")
        print(f"{work} against {peer}: {ratio}, {ours:.2f} s against {theirs:.2f} s")

    def fireball(self, command: str, *edits: str) -> float:
        """Frame 14 of the scene, with a draft's voxels. Returns the seconds."""
        common = ["gas.voxel_size=0.09", "pot.main.particles=100000", "gas.look={albedo=0.33}"]
        common += ["render={size=[320,180]}", "camera.shake={}"]
        scene = HERE / "scenes" / "fireball.toml"
        line = [str(self.flashpot), command, str(scene), "-o", str(self.folder)]
        sets = [f"--set={edit}" for edit in (*common, *edits)]
        return timed([*line, "--frames=14", "--force", *sets]).seconds

    def fireball_picture(self, *edits: str) -> tuple[float, np.ndarray]:
        return self.fireball("render", *edits), read(self.folder / "exr" / "fireball.0014.exr")

    def ours(self, command: str, scene: str, *edits: str) -> Run:
        line = [str(self.flashpot), *command.split(), str(HERE / "scenes" / scene)]
        line += ["-o", str(self.folder), "--force"]
        line += [word for edit in edits for word in ("--set", edit)]
        runs = []
        for _ in range(self.repeats):
            if command.startswith("simulate"):
                # The peers write new files too. Replacing old ones would time the disk.
                for old in ("cache", "state"):
                    shutil.rmtree(self.folder / old, ignore_errors=True)
            runs.append(timed(line))
        return min(runs, key=lambda run: run.seconds)


def result_of(*line: object) -> dict[str, Any]:
    """The JSON line that a peer script prints."""
    output = subprocess.run(list(map(str, line)), check=True, capture_output=True, text=True)
    return dict(json.loads(next(row for row in output.stdout.splitlines() if row.startswith("{"))))


def faster(ours: float, theirs: float) -> str:
    return f"{theirs / ours:.1f} times as fast"


def thriftier(ours: dict[str, Any], theirs: dict[str, Any]) -> str:
    return f"{ours['efficiency'] / theirs['efficiency']:.1f} times the efficiency"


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
        "true": ("Mantaflow, adaptive, whole run", adaptive["seconds"]),
        "false": ("Mantaflow's solver alone", dense["solver_s_per_step"] * dense["steps"]),
    }
    for sparse, (rival, seconds) in rivals.items():
        run = bench.ours("simulate", "plume.toml", f"gas.sparse={sparse}")
        density = np.zeros((PLUME_CELLS,) * 3, np.float32)
        last = bench.folder / "cache" / "gas.0048.vdb"
        blender_openvdb().read(str(last), "density").copyToArray(density)
        our_amount, our_height = amount_and_height(density.sum(axis=(0, 1)))
        work = "`plume.toml`" if sparse == "true" else "`plume.toml`, dense"
        bench.row(work, rival, faster(run.seconds, seconds), run.seconds, seconds)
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
    rival = cycles["seconds"]
    bench.row("`cloud.toml`, `path`", "Cycles, unbiased", thriftier(ours, theirs), seconds, rival)
    print(details(64, seconds, ours))
    for samples in (1, 2, 4, 8, 16):
        seconds, ours = render("march", samples)
        if ours["rel_mse"] <= theirs["rel_mse"]:
            ratio = f"The same error {faster(seconds, rival)}"
            bench.row("`cloud.toml`, `march`", "Cycles at 64 samples", ratio, seconds, rival)
            break
    else:
        print("cloud, march: does not reach the error of Cycles")
    print(details(samples, seconds, ours))


def fireball(bench: Bench) -> None:
    """The two shade a little differently, so each one's error is its noise between two seeds."""
    edits = ("camera.shutter=0", "gas.look.embers=0", "render.samples=64")
    bench.fireball("simulate")
    bench.fireball("export", *edits)
    smooth = bench.fireball_picture(*edits, "render.method='march'", "render.samples=4")[1]

    def cycles(seed: int) -> tuple[float, np.ndarray]:
        picture, script = bench.folder / "cycles.exr", PEERS / "export_cycles.py"
        options = ("--folder", bench.folder, "--seed", seed, "--out", picture)
        return result_of(sys.executable, script, *options)["seconds"], read(picture)

    def rate(*runs: tuple[float, np.ndarray]) -> dict[str, Any]:
        (seconds, first), (again, second) = runs
        error = np.mean((first - second) ** 2 / (smooth**2 + 0.01)) / 2
        found = {"seconds": min(seconds, again), "rel_mse": error, "mean": (first + second).mean()}
        return found | {"efficiency": 1 / (error * found["seconds"])}

    ours = rate(*(bench.fireball_picture(*edits, f"seed={seed}") for seed in (11, 12)))
    theirs = rate(cycles(11), cycles(12))
    times = ours["seconds"], theirs["seconds"]
    bench.row("A fireball, `path`", "Cycles on our export", thriftier(ours, theirs), *times)
    print(f"  relMSE {ours['rel_mse']:.4f} against {theirs['rel_mse']:.4f}")
    print(f"  mean {ours['mean'] / theirs['mean'] - 1:+.1%}")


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
        bench.row("`caustic.toml`", rival, thriftier(ours, theirs), seconds, run["seconds"])
        print(f"  relMSE {theirs['rel_mse']:.5f}")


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
    run = bench.ours("simulate", "dam-break.toml", NO_MESH)
    rows = list(csv.DictReader((bench.folder / "stats.csv").read_text().splitlines()))
    front, height = (float(rows[-1][f"liquid.water.{key}"]) for key in ("front", "mean_height"))
    compression = max(float(row["liquid.water.mean_compression"]) for row in rows)
    times = run.seconds, dfsph["seconds"]
    bench.row("`dam-break.toml`", "SPlisHSPlasH, DFSPH", faster(*times), *times)
    print(f"  front {front:.3f} m against {dfsph['front_m']:.3f}")
    print(f"  mean height {height:.3f} m against {dfsph['mean_height_m']:.3f}")
    print(f"  mean compression at most {compression:.2%}")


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
        times = run.seconds, ccx["seconds"]
        bench.row(f"`beam.toml`, {analysis}", "CalculiX", faster(*times), *times)
        print(f"  {run.peak_bytes >> 20} MiB against {ccx['peak_rss_mib']}")
        print(f"  within {max(abs(ours / theirs - 1) for ours, theirs in pairs):.3%}")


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
        bench.row(f"A VDB, {verb}", "OpenVDB's Python", faster(seconds, rival), seconds, rival)


def run_workloads(works: Sequence[Callable[[Bench], None]], usage: str) -> None:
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
    rows: list[str] = []
    for name in args.workloads or workloads:
        with tempfile.TemporaryDirectory() as folder:
            workloads[name](Bench(flashpot, Path(folder), args.repeats, rows))
    if rows:
        print("\n| Work | Peer | Ratio | Our seconds | Theirs |\n|---|---|---|---|---|")
        print("\n".join(rows))


if __name__ == "__main__":
    run_workloads([plume, cloud, fireball, caustic, dam_break, beam, vdb, glass], __doc__)
