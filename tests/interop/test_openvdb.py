"""The real OpenVDB reads our sequences, and we read what it writes."""

import itertools
import math

import numpy as np
import pyopenvdb as vdb
from harness import ShotCase, inspect


def read(file):
    return {grid.name: grid for grid in vdb.readAll(str(file))[0]}


def dense(grid):
    """The values within the active box, and the box's lowest voxel."""
    low, high = grid.evalActiveVoxelBoundingBox()
    shape = tuple(np.subtract(high, low) + 1) + np.shape(grid.background)
    values = np.zeros(shape, np.float32)
    grid.copyToArray(values, ijk=low)
    return values.astype(np.float64), low


def centroid(grid):
    values, low = dense(grid)
    index = (np.indices(values.shape) * values).sum(axis=(1, 2, 3)) / values.sum() + low
    return grid.transform.indexToWorld(tuple(index))


class Sequence(ShotCase):
    def sequence(self, *edits):
        return sorted((self.make("simulate", *edits) / "cache").iterdir())

    def test_counts_sums_and_boxes_in_every_storage(self):
        exact = self.sequence()
        for precision, codec in itertools.product(["float", "half"], ["blosc", "zip"]):
            files = self.sequence(f"export={{precision='{precision}',compression='{codec}'}}")
            self.assertEqual([file.name for file in files], [f"gas.000{n}.vdb" for n in "1234"])
            for file, exact_file in zip(files, exact, strict=True):
                with self.subTest(precision=precision, codec=codec, file=file.name):
                    self.compare(file, read(exact_file), half=precision == "half")

    def compare(self, file, exact, half):
        grids = read(file)
        self.assertEqual(list(grids), ["density", "temperature", "vel"])
        for ours in inspect(file)["grids"]:
            grid = grids[ours["name"]]
            values, _ = dense(grid)
            self.assertGreater(ours["active"], 100)
            self.assertEqual(grid.activeVoxelCount(), ours["active"])
            self.assertEqual(grid.activeLeafVoxelCount(), ours["active"])
            np.testing.assert_equal(grid.evalActiveVoxelBoundingBox(), ours["bbox"])
            np.testing.assert_allclose(values.sum(axis=(0, 1, 2)), ours["sum"], rtol=1e-9)
            np.testing.assert_allclose(
                grid.transform.indexToWorld((1, 2, 3)), ours["world_of_index_1_2_3"]
            )
            self.assertEqual(grid.saveFloatAsHalf, half)
            expected, _ = dense(exact[grid.name])
            np.testing.assert_equal(values, expected.astype(np.float16) if half else expected)

    def test_smoke_has_the_place_and_amount_that_the_scene_gives_it(self):
        place, rate, extinction = [-3.3, 41.0, 7.7], 1e-4, 8700
        files = self.sequence(
            "air={gravity=0}",
            "gas={voxel_size=0.04}",
            "object={}",
            f"source.vent={{shape.sphere.radius=0.2,position={place},emit.smoke={rate}}}",
        )
        for frame, file in enumerate(files, 1):
            density = read(file)["density"]
            np.testing.assert_allclose(centroid(density), place, atol=0.004)
            kilograms = dense(density)[0].sum() * 0.04**3 / extinction
            self.assertAlmostEqual(kilograms / (rate * frame / 12), 1, delta=0.02)

    def test_grids_say_what_they_are(self):
        files, transforms = self.sequence(), []
        for frame, file in enumerate(files, 1):
            grids = read(file)
            for name in ["density", "temperature"]:
                self.assertEqual(grids[name].gridClass, "fog volume")
                self.assertEqual(grids[name].background, 0)
                self.assertAlmostEqual(grids[name]["maximum"] / grids[name].evalMinMax()[1], 1)
            self.assertEqual(grids["vel"].vectorType, "contravariant relative")
            self.assertNotEqual(grids["vel"].gridClass, "staggered")
            for grid in grids.values():
                self.assertEqual((grid["frame_rate"], grid["time"]), (12, frame / 12))
                self.assertTrue(grid["unit"])
                transforms.append(grid.transform)
        self.assertTrue(all(transform == transforms[0] for transform in transforms))
        self.assertEqual(len({file.read_bytes()[21:57] for file in files}), len(files))

    def test_a_frame_without_smoke_has_every_grid(self):
        for precision in ["float", "half"]:
            grids = read(
                self.sequence("source.vent.start=0.2", f"export.precision='{precision}'")[0]
            )
            self.assertEqual(list(grids), ["density", "temperature", "vel"])
            self.assertEqual(grids["density"].activeVoxelCount(), 0)


class Foreign(ShotCase):
    def test_unusable_grids_are_listed_and_the_rest_are_read(self):
        flags, frustum, turned = vdb.BoolGrid(), vdb.FloatGrid(), vdb.FloatGrid(1.0)
        flags.name, frustum.name, turned.name = "flags", "frustum", "turned"
        frustum.transform = vdb.createFrustumTransform((0, 0, 0), (9, 9, 9), 0.5, 2, 0.1)
        turned.transform.rotate(math.pi / 5, vdb.Axis.Y)
        turned.transform.translate((1, 2, 3))
        for grid, value in [(flags, True), (frustum, 1.0), (turned, 0.5)]:
            grid.fill((-20, -3, 0), (20, 30, 17), value)
        # Each further inactive value in a leaf makes OpenVDB store the leaf another way.
        for x in range(4):
            for z in range(x + 1):
                turned.getAccessor().setValueOff((8 * x - 16, -5, z), 2.0 + z)
        file = self.scratch() / "foreign.vdb"
        vdb.write(str(file), [flags, frustum, turned])

        found = inspect(file)["grids"]
        self.assertEqual(
            [grid.get("skipped") for grid in found],
            ["holds bool values", "has a frustum transform", None],
        )
        self.assertEqual((found[2]["active"], found[2]["sum"]), (41 * 34 * 18, [41 * 34 * 9]))
        np.testing.assert_allclose(
            found[2]["world_of_index_1_2_3"], turned.transform.indexToWorld((1, 2, 3))
        )
