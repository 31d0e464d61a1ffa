"""Time the work that has no peer.

    python benches/alone.py [burst] [mesh] [drop] [particles] [voxels] [pixels] [threads]
                            [memory] [noise] [drafts]

Needs benches/requirements.txt, 16 GB for `voxels` and FLASHPOT_OIDN for `noise`.
Use an idle machine.
"""

import csv
import json
import os
import re
import subprocess
import timeit
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from compare import HERE, NO_MESH, Bench, run_workloads
from timing import Run, timed


def burst(bench: Bench) -> None:
    for photons in (1_000_000, 10_000_000):
        run = bench.ours("simulate", "burst.toml", f"burst.flash.photons={photons}")
        last = list(csv.DictReader((bench.folder / "stats.csv").read_text().splitlines()))[-1]
        flying, bounces = (float(last[f"burst.flash.{key}"]) for key in ("photons", "mean_bounces"))
        rate = flying * bounces / run.seconds / 1e6
        print(f"burst: {rate:.1f} million bounces a second, with {flying:.0f} of {photons} left")
        print(f"  {run.peak_bytes / photons:.0f} bytes each at the peak")


def mesh(bench: Bench) -> None:
    """A wavy sheet of a million triangles, read from OBJ and built into its tree."""
    side, file = 708, bench.folder / "sheet.obj"
    x, y = (axis.ravel() for axis in np.mgrid[: side + 1, : side + 1] / side)
    first = np.arange(1, x.size + 1).reshape(side + 1, -1)[:-1, :-1].ravel()
    faces = first[:, None] + np.array([0, side + 1, side + 2, 0, side + 2, 1])
    with file.open("w") as text:
        np.savetxt(text, np.c_[x, y, np.sin(40 * x) * np.sin(30 * y) / 20], "v %.6f %.6f %.6f")
        np.savetxt(text, faces.reshape(-1, 3), "f %d %d %d")
    edit = f"object.model.shape.mesh.file={json.dumps(str(file), ensure_ascii=False)}"
    seconds = bench.ours("check", "burst.toml", edit).seconds
    print(f"mesh: {2 * side * side} triangles in {seconds:.2f} s")


def drop(bench: Bench) -> None:
    """A frame's time is that between two files."""
    run = bench.ours("simulate", "drop.toml")
    written = [file.stat().st_mtime for file in sorted((bench.folder / "cache").glob("*.ply"))]
    print(f"drop: {run.seconds / len(written):.2f} s a frame, {run.peak_bytes >> 20} MiB")
    print(f"  the slowest frame takes {np.diff(written).max():.2f} s")


def particles(bench: Bench) -> None:
    """Two frames of the dam break at each size, shortened to the same number of steps."""
    for spacing in (0.02, 0.01, 0.00543):
        edits = (f"liquid.water.spacing={spacing}", f"time.speed={20 * spacing}", "time.frames=2")
        check = [str(bench.flashpot), "check", str(HERE / "scenes" / "dam-break.toml")]
        report = subprocess.check_output(check + [f"--set={edit}" for edit in edits], text=True)
        count, steps = map(int, re.findall(r"(\d+) particles, (\d+) steps", report)[0])
        run = bench.ours("simulate", "dam-break.toml", *edits, NO_MESH)
        print(
            f"particles: {count}, {run.seconds / (2 * steps * count) * 1e9:.0f} ns each a"
            f" step, {run.peak_bytes / count:.0f} bytes each at the peak"
        )


def voxels(bench: Bench) -> None:
    """Three steps of the dense plume, with a source that fills a third of the box."""
    once = Bench(bench.flashpot, bench.folder, 1)
    for side in (216, 472):
        edits = [f"gas.voxel_size={2 / side}", "gas.sparse=false", "time={frames=1,fps=48}"]
        edits += ["source.ball.shape.sphere.radius=0.87", "source.ball.position=[0,0,1]"]
        edits += ["gas.steps_per_frame=3", "render={method='march',size=[960,540]}"]
        run, picture = (once.ours(work, "plume.toml", *edits) for work in ("simulate", "render"))
        row = next(csv.DictReader((bench.folder / "stats.csv").read_text().splitlines()))
        active, smoky = (int(row[f"gas.{kind}_voxels"]) for kind in ("active", "smoke"))
        print(f"voxels: {active}, {smoky / active:.0%} with smoke")
        print(f"  {run.seconds / (3 * active) * 1e9:.0f} ns each a step", end=", ")
        print(f"{run.peak_bytes / active:.0f} bytes each, {run.peak_bytes / 1e9:.1f} GB")
        print(f"  rendered in {picture.seconds:.1f} s and {picture.peak_bytes / 1e9:.1f} GB")


def pixels(bench: Bench) -> None:
    """One frame of the plume, at two sizes."""
    bench.ours("simulate --frames=30", "plume.toml")
    for method, samples in (("march", 4), ("path", 8)):
        for side in (512, 1620):
            edit = f"render={{method='{method}',samples={samples},size=[{side},{side}]}}"
            run = bench.ours("render --frames=30", "plume.toml", edit)
            print(
                f"pixels, {method}: {side**2}, {run.seconds / side**2 * 1e9:.0f} ns each", end=", "
            )
            print(f"{run.peak_bytes / side**2:.0f} bytes each at the peak")


def threads(bench: Bench) -> None:
    """Two runs of one thread side by side share nothing but the machine, so they give its limit."""
    pair = [Bench(bench.flashpot, bench.folder / name, 1) for name in "ab"]

    def once(command: str, *words: str) -> tuple[float, Run, float]:
        one, two = (pair[0].ours(f"{command} --threads={n}", *words) for n in (1, 2))
        with ThreadPoolExecutor(2) as pool:
            both = pool.map(lambda own: own.ours(f"{command} --threads=1", *words).seconds, pair)
        return one.seconds, two, max(both)

    picture = ("render --frames=12", "plume.toml", "gas.sparse=false")
    for name, *work in (
        ("gas", "simulate", *picture[1:]),
        ("`march`", *picture, "render={method='march',size=[1024,1024]}"),
        ("`path`", *picture, "render={samples=16,size=[1024,1024]}"),
        ("`photon`", "render", "caustic.toml"),
        ("SPH", "simulate", "dam-break.toml"),
        ("solids", "simulate", "drop.toml", "time.frames=6"),
        ("a burst", "simulate", "burst.toml"),
    ):
        ones, twos, boths = zip(*(once(*work) for _ in range(bench.repeats)), strict=True)
        one, two = min(ones), min(twos, key=lambda run: run.seconds)
        print(f"threads, {name}: two give {one / two.seconds:.2f} times one", end=", ")
        print(f"two processes {2 * one / min(boths):.2f}", end=", ")
        print(f"a serial share of {2 * two.seconds / two.cpu_seconds - 1:.0%}")


def memory(bench: Bench) -> None:
    """The machine's own limit: each thread adds two arrays that no cache holds into a third."""
    for count in (1, os.cpu_count() or 1):
        arrays = np.ones((count, 3, (1 << 27) // count), np.float32)

        def add(arrays: np.ndarray = arrays) -> None:
            with ThreadPoolExecutor(len(arrays)) as pool:
                pool.map(lambda own: np.add(own[0], own[1], out=own[2]), arrays)

        seconds = min(timeit.repeat(add, number=1, repeat=5 * bench.repeats))
        print(f"memory, threads {count}: {arrays.nbytes / seconds / 1e9:.1f} GB/s")


def noise(bench: Bench) -> None:
    """Two plain renders with other seeds give their own error, and then that of a third."""
    bench.fireball("simulate")
    render = bench.fireball_picture
    (seconds, first), (_, second) = (render("render.samples=256", f"seed={n}") for n in (11, 12))
    settings = ("samples=32", "adaptive=true", "noise=0.15", "denoise=true")
    quick, clean = render(*(f"render.{setting}" for setting in settings))
    weights = 1 / (clean**2 + 0.01)
    plain = np.mean((first - second) ** 2 * weights) / 2
    ours = np.mean((clean - first) * (clean - second) * weights)
    print(f"noise: adaptive and denoised in {quick / seconds:.3f} of the time of 256 plain samples")
    print(f"  {quick:.2f} s against {seconds:.2f} s, relMSE {ours:.5f} against {plain:.5f}")


def drafts(bench: Bench) -> None:
    for scene in sorted(HERE.parent.glob("scenes/*.toml")):
        folder = Path(bench.folder, scene.stem)
        run = timed([str(bench.flashpot), "run", str(scene), "-o", str(folder), "--quality=draft"])
        print(f"{scene.name}: {run.seconds:.1f} s, {run.peak_bytes >> 20} MiB")


if __name__ == "__main__":
    works = [burst, mesh, drop, particles, voxels, pixels, threads, memory, noise, drafts]
    run_workloads(works, __doc__)
