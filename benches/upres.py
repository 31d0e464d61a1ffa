"""Compare the up-res at factor 3 with its own simulation, and with a true one at the fine voxel.

    python benches/upres.py [plume] [fireball] [--no-truth] [--keep DIR] [--set KEY=VALUE]

For each field, "correlation" is between the coarse voxels and the fine ones blurred by a Gaussian
of one coarse voxel, over the voxels in which either has anything. "Detail" is the share of its
energy that a Gaussian of half a coarse voxel removes. The light is all that leaves the gas, in
the dark.
Needs bpy, OpenEXR and SciPy, from benches/requirements.txt. Use an idle machine.
"""

import argparse
import shutil
import sys
import tempfile
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import OpenEXR
from compare import HERE, PEERS
from scipy import ndimage
from timing import Run, timed

sys.path.insert(0, str(PEERS))
from common import blender_openvdb

FACTOR = 3
AIR_KELVIN = 288.15
LUMINANCE = np.array([0.2126, 0.7152, 0.0722])
# The frames that are measured.
WORKLOADS = {"plume": (24, 36), "fireball": (6, 12, 18)}


class Grid(Protocol):
    """What is used of OpenVDB's."""

    name: str
    copyToArray: Callable[[np.ndarray, tuple[int, ...]], None]
    evalActiveVoxelBoundingBox: Callable[[], object]
    activeVoxelCount: Callable[[], int]


@dataclass
class Shot:
    flashpot: Path
    scene: Path
    output: Path
    edits: list[str]

    def run(self, command: str, frame: int) -> Run:
        line = [self.flashpot, command, self.scene, "-o", self.output, f"--frames={frame}"]
        return timed([*map(str, line), *(f"--set={edit}" for edit in self.edits)])

    def grid(self, folder: str, frame: int, name: str) -> Grid:
        path = self.output / folder / f"gas.{frame:04}.vdb"
        grid: Grid = blender_openvdb().read(str(path), name)
        return grid

    def light(self, frame: int) -> float:
        self.run("render", frame)
        path = self.output / "exr" / f"{self.scene.stem}.{frame:04}.exr"
        layers = OpenEXR.File(str(path)).channels()
        pixels = layers["emission"].pixels + layers["scatter"].pixels
        return float((pixels.astype(np.float64) @ LUMINANCE).sum())


def dense(grid: Grid, box: np.ndarray) -> np.ndarray:
    """The voxels from the first corner up to the second. A temperature counts from the air's."""
    values = np.zeros(box[1] - box[0], np.float32)
    grid.copyToArray(values, tuple(map(int, box[0])))
    return np.maximum(values - AIR_KELVIN, 0) if grid.name == "temperature" else values


def box_of(grid: Grid) -> np.ndarray:
    return np.array(grid.evalActiveVoxelBoundingBox()) + np.array([[-3], [4]])


def correlation(coarse: np.ndarray, fine: np.ndarray) -> float:
    middle = slice(FACTOR // 2, None, FACTOR)
    blurred = ndimage.gaussian_filter(fine, FACTOR)[middle, middle, middle]
    filled = (coarse > 0) | (fine[middle, middle, middle] > 0)
    return float(np.corrcoef(coarse[filled], blurred[filled])[0, 1])


def detail(fine: np.ndarray) -> float:
    blurred = ndimage.gaussian_filter(fine, FACTOR / 2)
    return float(
        1 - np.square(blurred, dtype=np.float64).sum() / np.square(fine, dtype=np.float64).sum()
    )


def compare_fields(shot: Shot, truth: Shot | None, frame: int, name: str) -> str:
    grid = shot.grid("cache", frame, name)
    coarse = dense(grid, box_of(grid))
    fine = dense(shot.grid("upres", frame, name), FACTOR * box_of(grid))
    text = f"correlation {correlation(coarse, fine):.3f}"
    if name == "density":
        amount = fine.sum(dtype=np.float64) / FACTOR**3 / coarse.sum(dtype=np.float64)
        text = f"amount {amount - 1:+.2%}, {text}"
    smooth = ndimage.zoom(coarse, FACTOR, order=1, grid_mode=True, mode="grid-constant")
    text += f" (interpolated {correlation(coarse, smooth):.3f})"
    ours, interpolated = detail(fine), detail(smooth)
    if truth is None:
        return f"{text}, detail {ours:.3f} (interpolated {interpolated:.3f})"
    grid = truth.grid("cache", frame, name)
    true = detail(dense(grid, box_of(grid)))
    text += f", detail {ours / true:.2f} of the true {true:.3f}"
    return f"{text} (interpolated {interpolated / true:.2f})"


def simulate(name: str, arguments: argparse.Namespace, folder: Path) -> Callable[[], None]:
    """Returns the analysis. A child's peak memory counts this process's, so that must wait."""
    scene, frames = HERE / "scenes" / f"upres-{name}.toml", WORKLOADS[name]
    keys = tomllib.loads(scene.read_text())
    shot = Shot(arguments.flashpot, scene, folder / name, arguments.set)
    shutil.rmtree(shot.output, ignore_errors=True)
    alone = shot.run("simulate", frames[-1])
    lights = {frame: shot.light(frame) for frame in frames if "pot" in keys}
    shot.edits = [*arguments.set, f"upres.factor={FACTOR}"]
    upres = shot.run("simulate", frames[-1])
    print(
        f"{name}: the simulation takes {alone.seconds:.1f} s, and the up-res {upres.seconds:.1f} s"
    )
    truth = None
    if not arguments.no_truth:
        edits = [*arguments.set, f"gas.voxel_size={keys['gas']['voxel_size'] / FACTOR}"]
        truth = Shot(arguments.flashpot, scene, folder / f"{name}-truth", edits)
        shutil.rmtree(truth.output, ignore_errors=True)
        seconds = truth.run("simulate", frames[-1]).seconds
        print(f"  that is {upres.seconds / seconds:.2f} of the true one's {seconds:.1f} s")

    def analyse() -> None:
        voxels = shot.grid("upres", frames[-1], "temperature").activeVoxelCount()
        total, own = upres.peak_bytes / voxels, (upres.peak_bytes - alone.peak_bytes) / voxels
        print(f"{name}: {voxels / 1e6:.1f} million fine voxels are written", end=", ")
        print(f"with {total:.0f} bytes each, of which {own:.0f} are more than the simulation's")
        for frame in frames:
            for field in ("density", "temperature"):
                print(f"  frame {frame}, {field}: {compare_fields(shot, truth, frame, field)}")
            if frame in lights:
                print(f"  frame {frame}, light: {shot.light(frame) / lights[frame] - 1:+.1%}")

    return analyse


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS))
    parser.add_argument("--flashpot", type=Path, default=HERE.parent / "target/release/flashpot")
    parser.add_argument("--no-truth", action="store_true", help="leave out the true simulation")
    parser.add_argument("--keep", type=Path, help="a folder for the output")
    parser.add_argument("--set", action="append", default=[], help="an edit of every scene")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        for analyse in [simulate(name, arguments, folder) for name in arguments.workloads]:
            analyse()


if __name__ == "__main__":
    main()
