"""Time the meshing of a liquid beside its simulation, and beside splashsurf on the same particles.

    python benches/surface.py [--spacing METRES] [--frames N]

It needs `pip install pysplashsurf`. Both read and write binary files, and have the same cells,
kernel support, level, and passes of smoothing. Both give each vertex a normal and a velocity.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from timing import timed

ROOT = Path(__file__).resolve().parent.parent
KINDS = {"float": "<f4", "int": "<i4", "uint": "<u4", "uchar": "u1"}


def read_ply(file: Path) -> tuple[np.ndarray, np.ndarray]:
    """The vertices of a binary file, and its triangles if it has any."""
    header, body = file.read_bytes().split(b"end_header\n", 1)
    lines = [line.split() for line in header.decode().splitlines()]
    counts = [int(line[2]) for line in lines if line[0] == "element"]
    scalars = [line for line in lines if line[0] == "property" and line[1] != "list"]
    vertices = np.frombuffer(body, [(line[2], KINDS[line[1]]) for line in scalars], counts[0])
    face = [("corners", "u1"), ("vertices", "<u4", 3)]
    return vertices, np.frombuffer(body, face, sum(counts[1:]), vertices.nbytes)["vertices"]


def volume(file: Path) -> float:
    vertices, triangles = read_ply(file)
    corners = np.stack([vertices[axis] for axis in "xyz"], 1).astype(float)[triangles]
    return float(np.linalg.det(corners).sum() / 6)


def for_splashsurf(source: Path, target: Path) -> int:
    """It reads velocities from a legacy VTK file, and not from a PLY. Returns the particles."""
    points = read_ply(source)[0]
    places, velocities = (
        np.stack([points[prefix + axis] for axis in "xyz"], 1).astype(">f4").tobytes()
        for prefix in ("", "v")
    )
    header = b"# vtk DataFile Version 4.2\nparticles\nBINARY\nDATASET UNSTRUCTURED_GRID\n"
    body = b"POINTS %d float\n%s\nCELLS 0 0\n\nCELL_TYPES 0\n\n" % (len(points), places)
    data = b"POINT_DATA %d\nVECTORS velocity float\n%s\n" % (len(points), velocities)
    target.write_bytes(header + body + data)
    return len(points)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--flashpot", type=Path, default=ROOT / "target/release/flashpot")
    parser.add_argument("--spacing", type=float, default=0.02)
    parser.add_argument("--frames", type=int, default=30)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, frames = Path(name), range(1, arguments.frames + 1)
        scene = ROOT / "benches/scenes/dam-break.toml"
        line = [str(arguments.flashpot), "simulate", str(scene), "-o", f"{folder}/out"]
        line += [f"--set=liquid.water.spacing={arguments.spacing}"]
        line += [f"--set=time.frames={arguments.frames}"]
        simulating = timed([*line, "--set=liquid.water.draw='spheres'"]).seconds
        for frame in frames:
            source = folder / f"out/cache/water.{frame:04}.ply"
            count = for_splashsurf(source, folder / f"in{frame}.vtk")
        peer = [str(Path(sys.executable).with_name("pysplashsurf")), "reconstruct", "-q"]
        peer += [f"{folder}/in{{}}.vtk", f"--output-dir={folder}/peer", "--output-file={}.ply"]
        peer += [f"-r={arguments.spacing / 2}", "-l=2", "-c=1", "-t=0.6", "-a=velocity"]
        peer += ["--mesh-smoothing-weights=on", "--mesh-smoothing-iters=24", "--mesh-cleanup=off"]
        peer += ["--normals=on", "--normals-smoothing-iters=10"]
        ours, theirs = [], []
        for _ in range(2):
            for made in ("out/surface", "peer"):
                shutil.rmtree(folder / made, ignore_errors=True)
            ours.append(timed(line).seconds)
            theirs.append(timed(peer).seconds)
        print(f"{count} particles, {len(frames)} frames, simulated in {simulating:.1f} s")
        for who, seconds, pattern in (
            ("Flashpot", ours, "out/surface/water.{:04}.ply"),
            ("splashsurf", theirs, "peer/{}.ply"),
        ):
            shares = [volume(folder / pattern.format(at)) / arguments.spacing**3 for at in frames]
            held = f"{min(shares) / count:.3f} to {max(shares) / count:.3f} of the volume"
            print(f"{who}: {min(seconds):.2f} s, {held}")
        print(f"{min(ours) / simulating:.2f} of the simulation's time")
        print(f"{min(theirs) / min(ours):.1f} times as fast as splashsurf")


if __name__ == "__main__":
    main()
