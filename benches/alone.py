"""Time the work that has no peer.

    python benches/alone.py [burst] [mesh] [noise] [drafts]

Needs benches/requirements.txt, and for `noise` FLASHPOT_OIDN. Use an idle machine.
"""

import csv
import json
from pathlib import Path

import numpy as np
from compare import HERE, Bench, read, run_workloads, timed

SCENES = HERE.parent / "scenes"


def burst(bench: Bench) -> None:
    for photons in (1_000_000, 10_000_000):
        run = bench.ours("simulate", "burst.toml", f"burst.flash.photons={photons}")
        last = list(csv.DictReader((bench.folder / "stats.csv").read_text().splitlines()))[-1]
        flying, bounces = (float(last[f"burst.flash.{key}"]) for key in ("photons", "mean_bounces"))
        rate = flying * bounces / run.seconds / 1e6
        print(f"burst: {rate:.1f} million bounces a second, with {flying:.0f} of {photons} left")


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


def noise(bench: Bench) -> None:
    """Two plain renders with other seeds give their own error, and then that of a third."""
    line = [str(SCENES / "fireball.toml"), "-o", str(bench.folder), "--frames", "14", "--force"]
    common = ["gas.voxel_size=0.09", "pot.main.particles=100000", "gas.look={albedo=0.33}"]
    common += ["render={size=[320,180]}", "camera.shake={}"]

    def make(command: str, *edits: str) -> float:
        sets = [f"--set={edit}" for edit in (*common, *edits)]
        return timed([str(bench.flashpot), command, *line, *sets]).seconds

    def render(*edits: str) -> tuple[float, np.ndarray]:
        return make("render", *edits), read(bench.folder / "exr" / "fireball.0014.exr")

    make("simulate")
    (seconds, first), (_, second) = (render("render.samples=256", f"seed={n}") for n in (11, 12))
    settings = ("samples=32", "adaptive=true", "noise=0.15", "denoise=true")
    quick, clean = render(*(f"render.{setting}" for setting in settings))
    weights = 1 / (clean**2 + 0.01)
    plain = np.mean((first - second) ** 2 * weights) / 2
    ours = np.mean((clean - first) * (clean - second) * weights)
    print(f"noise: adaptive and denoised in {quick / seconds:.3f} of the time of 256 plain samples")
    print(f"  {quick:.2f} s against {seconds:.2f} s, relMSE {ours:.5f} against {plain:.5f}")


def drafts(bench: Bench) -> None:
    for scene in sorted(SCENES.glob("*.toml")):
        folder = Path(bench.folder, scene.stem)
        run = timed([str(bench.flashpot), "run", str(scene), "-o", str(folder), "--quality=draft"])
        print(f"{scene.name}: {run.seconds:.1f} s, {run.peak_bytes >> 20} MiB")


if __name__ == "__main__":
    run_workloads([burst, mesh, noise, drafts], __doc__)
