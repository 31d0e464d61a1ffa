"""Blender runs our script, holds what the cache holds, and renders what we render.

BLENDER_PYTHON names a Python with the `bpy` module. PAIRS may name a folder for the pictures.
"""

import os
import pickle
import shutil
from pathlib import Path

import numpy as np
import OpenImageIO as oiio
import pyopenvdb as vdb
from harness import BLENDER_PYTHON, ShotCase, output_of
from shots import AWKWARD, Shot, shot, vectors

VELOCITY = ("vx", "vy", "vz")


def pixels(file):
    return oiio.ImageInput.open(str(file)).read_image(oiio.FLOAT)[..., :3].astype(np.float64)


def centroid(weights):
    return (np.indices(weights.shape) * weights).sum(axis=(1, 2)) / weights.sum()


class BlenderCase(ShotCase):
    def open(self, made, frames, fps, how="runpy", **settings):
        """Returns each frame's objects, and keeps the picture if there are SAMPLES."""
        self.is_blurred = "BLUR" in settings
        result = self.scratch() / "result"
        script = Path(__file__).with_name("in_blender.py")
        settings = [f"{name}={value}" for name, value in settings.items()]
        log = output_of(
            "env",
            *settings,
            BLENDER_PYTHON,
            script,
            made.folder,
            result,
            how,
            *map(str, frames),
            with_errors=True,
        )
        self.assertNotIn("ERROR", log)
        found, self.picture = pickle.loads(result.read_bytes()), result.with_suffix(".exr")
        self.assertAlmostEqual(found["fps"], fps, places=4)
        self.assertEqual(found["range"], (*frames, frames[0]))
        self.assertEqual((found["camera"], found["handlers"]), ("camera", 0))
        for objects in found["frames"].values():
            self.assertFalse({"Cube", "Light", "Camera", "density"} & set(objects))
        return found["frames"]


class InBlender(BlenderCase):
    def assert_vertices(self, made, frames, name, *scalars, speed=1):
        for frame, objects in frames.items():
            ours, theirs = made.vertices(name, frame), objects[name]
            np.testing.assert_array_equal(theirs["matrix"], np.eye(4))
            np.testing.assert_array_equal(theirs.get("position", []), vectors(ours).ravel())
            velocity = vectors(ours, VELOCITY).ravel() * speed
            np.testing.assert_allclose(theirs.get("velocity", []), velocity, rtol=1e-6)
            for scalar in scalars:
                np.testing.assert_array_equal(theirs.get(scalar, []), ours[scalar])

    def assert_volume(self, frames, name, *grids):
        for frame, objects in frames.items():
            self.assertEqual(Path(objects[name]["file"]).name, f"{name}.{frame:04}.vdb")
            self.assertLessEqual(set(grids), set(objects[name]["grids"]))

    def render(self, made, frame, *edits):
        """From the cache as it is, and with motion blur only if Cycles' picture has it."""
        shutter = [] if self.is_blurred else ["camera.shutter=0"]
        edits = ("render={method='path',size=[160,90],samples=32}", *shutter, *edits)
        flags = ["--force", f"--frames={frame}", *(f"--set={edit}" for edit in edits)]
        made.do("render", *flags, quality="final")
        return pixels(made.folder / "exr" / f"{made.scene.stem}.{frame:04}.exr")

    def assert_alike(self, made, frame, *without):
        """Over the whole picture, and over the part that the edits in `without` change."""
        bare, ours = self.render(made, frame, *without), self.render(made, frame)
        theirs = pixels(self.picture)
        if "PAIRS" in os.environ:
            name = f"{self._testMethodName}.exr"
            shutil.copy(self.picture, Path(os.environ["PAIRS"], f"cycles-{name}"))
            exr = made.folder / "exr" / f"{made.scene.stem}.{frame:04}.exr"
            shutil.copy(exr, Path(os.environ["PAIRS"], f"ours-{name}"))
        changed = abs(ours - bare).sum(axis=2) > 0.5 * bare.sum(axis=2)
        self.assertGreater(changed.sum(), 100)
        ratios = [theirs[part].sum() / ours[part].sum() for part in (..., changed)]
        places = [centroid(abs(image - bare).sum(axis=2) * changed) for image in (ours, theirs)]
        apart = np.linalg.norm(places[0] - places[1])
        print(
            f"Cycles / ours: {ratios[0]:.3f}, {ratios[1]:.3f} in the effect, {apart:.2f} px apart"
        )
        np.testing.assert_allclose(ratios, 1, atol=0.1)
        np.testing.assert_allclose(theirs.mean(axis=(0, 1)), ours.mean(axis=(0, 1)), rtol=0.1)
        self.assertLess(apart, 1)
        # No shift by a pixel makes them agree better.
        shifts = [(0, 0), (0, 1), (0, -1), (1, 0), (-1, 0)]
        errors = [abs(np.roll(theirs, shift, (0, 1)) - ours)[changed].sum() for shift in shifts]
        self.assertEqual(np.argmin(errors), 0)

    def test_smoke(self):
        made = shot("smoke")
        frames = self.open(made, (1001, 1003), 29.97, "editor", SAMPLES=32)
        self.assert_volume(frames, "gas", "density", "temperature", "vel")
        self.assert_alike(made, 1003, "gas.look.density_scale=0")

    def check_fireball(self, made):
        frames = self.open(made, (1, 3), 24, SAMPLES=32, BLUR=1)
        self.assert_volume(frames, "gas", "density", "dust", "flame", "temperature", "vel")
        self.assert_vertices(made, frames, "main", "radius", "temperature", "id", "mass", speed=4)
        self.assert_alike(made, 3, "gas.look={density_scale=0,embers=0,dust.density_scale=0}")

    def test_fireball(self):
        self.check_fireball(shot("fireball"))

    def test_fireball_by_its_emission_grid(self):
        self.check_fireball(shot("fireball", "export.emission=true"))

    def test_fireball_by_its_upres(self):
        self.check_fireball(
            shot("fireball", "gas.voxel_size=0.08", "upres.factor=3", quality="preview")
        )

    def test_the_blue_of_a_clean_flame(self):
        made = shot("campfire", "fire.soot=0", "gas.look.blue=10", quality="preview")
        self.assert_volume(self.open(made, (1, 3), 24, SAMPLES=32), "gas", "flame")
        self.assert_alike(made, 3, "gas.look.blue=0")

    def test_a_volume_streaks_by_its_velocity_times_the_shutter_time(self):
        folder, radius, speed = self.scratch(), 0.15, 24
        density, velocity = vdb.FloatGrid(), vdb.Vec3SGrid()
        squares = ((np.indices((17, 17, 17)) - 8) ** 2).sum(axis=0) * (0.05 / radius) ** 2
        density.copyFromArray(np.exp(-2 * squares).astype(np.float32), (-8, -8, -8), 1e-4)
        velocity.copyFromArray(np.full((81, 17, 17, 3), (speed, 0, 0), np.float32), (-40, -8, -8))
        for name, grid in (("density", density), ("vel", velocity)):
            grid.name, grid.transform = name, vdb.createLinearTransform(0.05)
        vdb.write(str(folder / "puff.vdb"), [density, velocity])
        (folder / "a.toml").write_text("""
            volume.puff = { file = "puff.vdb", density_scale = 1 }
            camera = { position = [0, -40, 0], fov = 5.725 }
            sun.toward = [0, -1, 1]
            render = { size = [80, 20], samples = 2048, bounces = 2 }
        """)
        for shutter, fps, clock in ((180, 24, 1), (90, 12, 1.5)):
            edits = [f"--set=camera.shutter={shutter}", f"--set=time={{fps={fps},speed={clock}}}"]
            made = Shot(folder / "a.toml", edits, folder / f"out-{shutter}")
            made.do("run", quality="final")
            self.open(made, (1, 1), fps, SAMPLES=32, BLUR=1)
            due = speed * shutter / 360 * clock / fps
            for file in (made.folder / "exr" / "a.0001.exr", self.picture):
                # An even streak of length l adds l² / 12 to the variance. A pixel is 5 cm wide.
                light = pixels(file).sum(axis=2)
                places = np.indices(light.shape) - centroid(light)[:, None, None]
                across, along = (places**2 * light).sum(axis=(1, 2)) / light.sum()
                length = 0.05 * np.sqrt(12 * max(along - across, 0))
                print(f"{file.name}: a streak of {length:.3f} m, for {due:.3f}")
                with self.subTest(shutter=shutter, file=file.name):
                    self.assertAlmostEqual(length / due, 1, delta=0.1)

    def test_water(self):
        made = shot("dam-break")
        frames = self.open(made, (1, 3), 24, "farm")
        self.assertNotEqual(
            len(frames[1]["water"]["position"]), len(frames[3]["water"]["position"])
        )
        self.assert_vertices(made, frames, "water", speed=4)

    def test_photon_room(self):
        made = shot("photon-room")
        frames = self.open(made, (1, 3), 1, "farm")
        self.assertEqual(len(made.vertices("flash", 1)), 0)
        self.assertGreater(len(made.vertices("flash", 3)), 5000)
        for name in ("beam", "flash"):
            self.assert_vertices(made, frames, name, "radius", "id", "bounces", "glow")
        levels = vectors(made.vertices("beam", 3), ("red", "green", "blue")) / 255
        colours = np.reshape(frames[3]["beam"]["Col"], (-1, 4))[:, :3]
        np.testing.assert_allclose(colours, levels**2.2, atol=0.01)
        self.assertNotEqual(frames[1]["ball"]["matrix"], frames[3]["ball"]["matrix"])

    def test_jelly(self):
        made = shot("jelly")
        frames = self.open(made, (1, 3), 24, "saved")
        for name in ("mould", "lime"):
            self.assert_vertices(made, frames, name, "von_mises", "displacement", speed=0.4)

    def test_balloon(self):
        made = shot("balloon")
        frames = self.open(made, (1, 3), 24, "farm")
        for name in ("first.envelope", "first.rig"):
            self.assert_vertices(made, frames, name, speed=6)
        self.assert_volume(frames, "first.flame", "density", "temperature")

    def test_a_catcher_a_holdout_and_a_tagged_picture(self):
        folder = self.scratch()
        # Its left half is orange in ACEScg, and the data window holds only that.
        spec = oiio.ImageSpec(8, 8, 3, oiio.FLOAT)
        spec.roi_full, spec["colorInteropID"] = oiio.ROI(0, 16, 0, 8), "lin_ap1_scene"
        image = oiio.ImageBuf(spec)
        oiio.ImageBufAlgo.fill(image, (0.525, 0.148, 0.045))
        image.write(str(folder / "paint.exr"))
        (folder / "a.toml").write_text("""
            camera = { position = [0, -6, 3], look_at = [0, 0, 0.5] }
            sun.toward = [-1, -1, 1.5]
            ground.matte = "catcher"
            render.size = [160, 90]
            [object.pole]
            shape.box.size = [0.2, 0.2, 1]
            position = [0, -1.2, 1]
            matte = "holdout"
            [object.crate]
            shape.box.size = [1, 1, 1]
            position = [0, 0, 0.5]
            material.diffuse.albedo.image.file = "paint.exr"
        """)
        made = Shot(folder / "a.toml", [], folder / "out")
        made.do("run", quality="final")
        self.open(made, (1, 1), 24, SAMPLES=32)
        ours, theirs = (
            oiio.ImageBuf(str(file)).get_pixels(oiio.FLOAT)
            for file in (made.folder / "exr" / "a.0001.exr", self.picture)
        )
        self.assertTrue(0.1 < ours[..., 3].mean() < 0.4)
        self.assertLess(abs(theirs - ours)[..., 3].mean(), 0.02)
        orange = ours[..., 0] > 0.3
        self.assertGreater(orange.sum(), 200)
        np.testing.assert_allclose(theirs[orange].mean(0), ours[orange].mean(0), 0.1, 0.005)

    def test_oddities(self):
        made = shot("oddities")
        frames = self.open(made, (7, 9), 24, "saved", SAMPLES=32)
        self.assertEqual(frames[7][AWKWARD]["type"], "MESH")
        self.assert_vertices(made, frames, "water", "pressure")
        self.assert_alike(made, 9, "volume={}", "points={}", "light={}")
