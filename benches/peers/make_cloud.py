"""Write the test cloud as cloud.vdb. Run with a Python that has `bpy`.

The 128^3 voxels fill the cube [-1, 1]^3 (Z up, metres), with samples at the voxel centres.
The shape is a ball whose radius is pushed in and out by five octaves of billowy value noise,
with a second noise varying the interior. `density` is extinction per metre, scaled so that the
thickest axis-aligned column has optical depth 30. `temperature` is in kelvin, 2500 at the core.
The noise comes from an integer hash, so it depends on no random-number library.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from common import blender_openvdb, report

RES = 128
VOXEL = 2 / RES
OPTICAL_DEPTH = 30.0


def lattice(cell: np.ndarray, seed: int) -> np.ndarray:
    """Hash integer cells of shape (3, ...) to [-1, 1)."""
    x, y, z = cell.astype(np.uint32)
    h = x + np.uint32(1024) * (y + np.uint32(1024) * z) + np.uint32(seed * 0x9E3779B9 % 2**32)
    for _ in range(3):
        h = (h ^ (h >> np.uint32(15))) * np.uint32(0x9E3779B1)
    return h / 2**31 - 1


def value_noise(p: np.ndarray, seed: int) -> np.ndarray:
    cell = np.floor(p)
    t = p - cell
    t = t * t * (3 - 2 * t)
    total = np.zeros(p.shape[1:])
    for corner in np.ndindex(2, 2, 2):
        offset = np.reshape(corner, (3, 1, 1, 1))
        total += np.where(offset, t, 1 - t).prod(axis=0) * lattice(cell + offset, seed)
    return total


def billow(p: np.ndarray, seed: int) -> np.ndarray:
    """Five octaves of |noise|, in [0, 1)."""
    octaves = (np.abs(value_noise((p + 1.37) * 2.5 * 2**o, seed + o)) / 2**o for o in range(5))
    return np.sum(list(octaves), axis=0) / 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, default=Path("cloud"), help="path without suffix")
    args = parser.parse_args()

    start = time.perf_counter()
    p = (np.indices((RES,) * 3) + 0.5) * VOXEL - 1
    radius = np.linalg.norm(p, axis=0)
    inside = np.clip((0.5 + 0.55 * billow(p, 1) - radius) / 0.06, 0, 1)
    density = np.pad((inside * (0.15 + billow(p, 11)))[2:-2, 2:-2, 2:-2], 2)
    density *= OPTICAL_DEPTH / (VOXEL * max(density.sum(axis=a).max() for a in range(3)))
    temperature = (density > 0) * (300 + 2200 * np.exp(-((radius / 0.35) ** 2)))
    fields = np.stack([density, temperature]).astype(np.float32)

    openvdb, grids = blender_openvdb(), []
    for name, values in zip(("density", "temperature"), fields, strict=True):
        grid = openvdb.FloatGrid()
        grid.copyFromArray(values)
        grid.name, grid.gridClass = name, openvdb.GridClass.FOG_VOLUME
        grid.transform = openvdb.createLinearTransform(VOXEL)
        grid.transform.postTranslate((VOXEL / 2 - 1,) * 3)
        grids.append(grid)
    openvdb.write(str(args.out.with_suffix(".vdb")), grids=grids)
    report(
        "make_cloud",
        time.perf_counter() - start,
        voxels=RES**3,
        occupied=int((density > 0).sum()),
        max_extinction=density.max(),
        mean_extinction=density.mean(),
    )


if __name__ == "__main__":
    main()
