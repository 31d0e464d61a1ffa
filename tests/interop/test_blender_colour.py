"""Coloured flames and smokes arrive in Blender."""

import numpy as np
from shots import Shot
from test_blender import BlenderCase, pixels

# From left to right: red smoke, white smoke and a fire.
SCENE = """
    time = { fps = 4, frames = 1 }
    gas.voxel_size = 0.04
    fire = { fuel = "wood", soot = 0.4 }
    camera = { position = [0, -6, 0.1], look_at = [0, 0, 0.1], fov = 20, shutter = 0 }
    sun.toward = [0.2, -1, 0.5]
    render = { size = [60, 30], samples = 128, transparent = true }
    [source]
    red.shape.sphere.radius = 0.2
    red.position = [-0.7, 0, 0]
    red.hold.density = 8
    red.colour = [0.9, 0.1, 0.05]
    white = { shape.sphere.radius = 0.2, hold.density = 8, colour = 0.95 }
    fire = { shape.sphere.radius = 0.1, position = [0.7, 0, -0.1], emit.fuel = 0.002 }
    [gas.look]
"""
LOOKS = {
    "soot": "emission = 0\nblue = 0",
    "tint": "tint.keys = [[0, [0.1, 1, 0.2]], [0.5, [0.1, 1, 0.6]]]\ntint_strength = 0.8",
    "kelvin": "ramp.keys = [[1200, [0.1, 0.2, 1]], [1500, [1, 0.2, 1]], [1900, [0.1, 1, 0.2]]]",
    "flame": "ramp = { over = 'flame', keys = [[0, [0.1, 0.2, 1]], [0.8, [0.1, 1, 0.2]]] }",
}


class Colours(BlenderCase):
    def test_each_smoke_and_flame_has_our_colour_in_cycles(self) -> None:
        folder = self.scratch()
        for name, look in LOOKS.items():
            (folder / "a.toml").write_text(SCENE + look)
            made = Shot(folder / "a.toml", [], folder / "out")
            made.do("run", quality="final")
            self.open(made, (1, 1), 4, SAMPLES=32)
            ours, theirs = (
                pixels(file).reshape(30, 3, 20, 3).sum(axis=(0, 2))
                for file in (made.folder / "exr" / "a.0001.exr", self.picture)
            )
            print(f"{name}: Cycles / ours\n{np.round(theirs / ours, 3)}")
            with self.subTest(name):
                np.testing.assert_allclose(theirs, ours, rtol=0.1)

    def test_embers_shine_in_cycles_in_the_colour_of_the_flames(self) -> None:
        folder = self.scratch()
        (folder / "a.toml").write_text("""
            time = { fps = 10, frames = 1 }
            gas.voxel_size = 0.15
            gas.look = { density_scale = 0, dust.density_scale = 0, tint = [0.05, 0.2, 1] }
            pot.main = { powder_mass = 0.02, particles = 500, embers = 200, ember_size = 0.01 }
            camera = { position = [0, -3, 1], look_at = [0, 0, 0.5], shutter = 0 }
            render = { size = [48, 48], samples = 1 }
        """)
        made = Shot(folder / "a.toml", [], folder / "out")
        made.do("run", quality="final")
        self.open(made, (1, 1), 10, SAMPLES=128)
        ours, theirs = (
            pixels(file).sum(axis=(0, 1))
            for file in (made.folder / "exr" / "a.0001.exr", self.picture)
        )
        print(f"embers: Cycles / ours {np.round(theirs / ours, 3)}")
        np.testing.assert_allclose(theirs, ours, rtol=0.1)
