"""Small takes of the shipped scenes, made once for the tests of Blender and USD."""

import atexit
import functools
import json
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from harness import ROOT, flashpot
from plyfile import PlyData

SCRATCH = Path(tempfile.mkdtemp())
atexit.register(shutil.rmtree, SCRATCH)

AWKWARD = 'l\'été "煙" \\ """ {x} @#'
# Each is three frames long. Drafts have voxels and pixels four times as wide.
EDITS = {
    "smoke": ["time={first=1001,frames=3,fps=29.97,speed=18}", "gas.voxel_size=0.012"],
    "fireball": [
        "time={frames=3,speed=4}",
        "gas.voxel_size=0.04",
        "pot.main.particles=40000",
        "gas.look={albedo=0.33,embers=12}",
        "export={precision='half'}",
    ],
    "campfire": ["time={frames=3,speed=4}", "gas.voxel_size=0.02", "upres.factor=2"],
    "photon-room": [
        "time={frames=3,fps=1}",
        "export.stage_points=5000",
        "gas.voxel_size=0.2",
        "burst.beam={position=[-2,0,1],photons=300000,spread=9,speed=3,duration=0.9}",
        "burst.flash={position=[0,0.7,1.9],photons=400000,speed=2.2,start=2}",
    ],
    "dam-break": ["time={frames=3,speed=4}", "liquid.water.spacing=0.0125"],
    "jelly": ["time={frames=3,speed=0.4}"],
    "balloon": ["time={frames=3,speed=6}"],
    "oddities": [],
}
# Both come to 160 by 90 pixels.
SIZES = {"draft": "render.size=[640,360]", "preview": "render.size=[320,180]"}


@dataclass
class Shot:
    scene: Path
    flags: list[str]
    folder: Path
    quality: str = "draft"

    def do(self, command, *flags, quality=None):
        quality = quality or self.quality
        flashpot(
            command, self.scene, "-o", self.folder, f"--quality={quality}", *self.flags, *flags
        )

    def vertices(self, name, frame):
        directory = "surface" if self.scene.stem == "dam-break" else "cache"
        return PlyData.read(self.folder / directory / f"{name}.{frame:04}.ply")["vertex"].data


def vectors(vertices, names=("x", "y", "z")):
    return np.stack([vertices[name] for name in names], axis=-1)


@functools.cache
def shot(name, *more, quality="draft"):
    """Simulated, exported both ways up, and then moved."""
    scene, edits = ROOT / "scenes" / f"{name}.toml", [*EDITS[name], SIZES[quality], *more]
    if name == "oddities":
        scene, key = ROOT / "tests" / "fixtures" / "oddities.toml", json.dumps(AWKWARD)
        edits.append(f"object.{key}={{shape.sphere.radius=0.2,position=[-1,-1,0.2]}}")
    made = Shot(scene, [f"--set={edit}" for edit in edits], SCRATCH / name, quality)
    made.do("simulate")
    made.do("export", "--up=y")
    made.folder = made.folder.rename(SCRATCH / f"prise {{finale}} é {name} {len(more)}")
    return made
