"""Pixar's USD opens every stage, and finds in it what the cache holds."""

import tempfile
from pathlib import Path

import numpy as np
import pyopenvdb as vdb
from harness import ShotCase
from pxr import Sdf, Usd, UsdGeom, UsdUtils, UsdValidation, UsdVol
from shots import AWKWARD, EDITS, shot, vectors

VELOCITY = ("vx", "vy", "vz")
TO_Y_UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])


def stages(name):
    """Z up and Y up."""
    return [Usd.Stage.Open(str(shot(name).folder / up / "stage.usda")) for up in (".", "y-up")]


def ends(stage):
    return int(stage.GetStartTimeCode()), int(stage.GetEndTimeCode())


def to_world(prim, frame):
    return np.array(UsdGeom.Xformable(prim).ComputeLocalToWorldTransform(frame))


def in_world(prim, frame):
    """What has a size or a speed in a prim, as rows of vectors."""
    matrix = to_world(prim, frame)
    axes, origin = matrix[:3, :3], matrix[3, :3]
    if prim.IsA(UsdGeom.PointBased):
        points, speeds = (prim.GetAttribute(name).Get(frame) for name in ("points", "velocities"))
        return np.vstack([points @ axes + origin, np.reshape(speeds or [], (-1, 3)) @ axes])
    if prim.IsA(UsdVol.OpenVDBAsset):
        file, name = (prim.GetAttribute(name).Get(frame) for name in ("filePath", "fieldName"))
        grid = vdb.read(file.resolvedPath, name)
        if grid.empty():
            return np.zeros((0, 3))
        low, high = grid.evalActiveVoxelBoundingBox()
        corners = [grid.transform.indexToWorld(at) for at in (low, high)]
        speeds = np.zeros((*(np.subtract(high, low) + 1), 3) if name == "vel" else 0, np.float32)
        if name == "vel":
            grid.copyToArray(speeds, ijk=low)
        return np.vstack([corners @ axes + origin, np.reshape(speeds, (-1, 3)) @ axes])
    return matrix[:, :3] if prim.GetTypeName().endswith(("Light", "Camera")) else np.zeros((0, 3))


class Stages(ShotCase):
    def test_every_stage_is_valid_and_its_assets_lie_in_its_folder(self):
        validators = UsdValidation.ValidationRegistry().GetOrLoadAllValidators()
        # usd-core has no shader definitions to check against.
        validators = [v for v in validators if "ShaderSdr" not in v.GetMetadata().name]
        for name in EDITS:
            for stage, axis in zip(stages(name), "ZY", strict=True):
                with self.subTest(name=name, axis=axis):
                    self.assertEqual(stage.GetCompositionErrors(), [])
                    errors = UsdValidation.ValidationContext(validators).Validate(stage)
                    self.assertEqual([error.GetErrorAsString() for error in errors], [])
                    self.assertEqual(UsdGeom.GetStageUpAxis(stage), axis)
                    self.assertEqual(UsdGeom.GetStageMetersPerUnit(stage), 1)
                    self.assertEqual(np.ptp(ends(stage)), 2)
                    file = Path(stage.GetRootLayer().realPath)
                    layers, assets, missing = UsdUtils.ComputeAllDependencies(
                        Sdf.AssetPath(str(file))
                    )
                    self.assertEqual(missing, [])
                    for path in [layer.realPath for layer in layers] + assets:
                        self.assertIn(file.parent, Path(path).parents)
                    self.assertNotIn(tempfile.gettempdir(), file.read_text())

    def test_points_and_surfaces_are_the_cache_s(self):
        for name, table, speed in [
            ("fireball", "main", 4),
            ("photon-room", "beam", 1),
            ("dam-break", "water", 4),
            ("jelly", "mould", 0.4),
            ("balloon", "first.envelope", 6),
        ]:
            stage = stages(name)[0]
            prim = stage.GetPrimAtPath(f"/shot/{table.replace('.', '_')}")
            for frame in ends(stage):
                ours = shot(name).vertices(table, frame)
                found = {each.GetName(): each.Get(frame) for each in prim.GetAttributes()}
                if name == "photon-room":
                    # More than this take's `stage_points`.
                    ours = ours[np.isin(ours["id"], found["ids"])]
                    self.assertGreater(len(ours), 2300)
                np.testing.assert_array_equal(found["points"], vectors(ours))
                np.testing.assert_allclose(
                    found["velocities"], vectors(ours, VELOCITY) * speed, 1e-6
                )
                if prim.IsA(UsdGeom.Points):
                    np.testing.assert_array_equal(found["widths"], 2 * ours["radius"])
                    np.testing.assert_array_equal(
                        [found["ids"], found["primvars:id"]], [ours["id"]] * 2
                    )

    def test_an_empty_frame_has_a_point_of_no_width_and_a_crowded_one_a_sample(self):
        stage = stages("photon-room")[0]
        flash = UsdGeom.Points.Get(stage, "/shot/flash")
        self.assertEqual(list(flash.GetWidthsAttr().Get(1)), [0])
        ids = flash.GetIdsAttr().Get(3)
        self.assertTrue(2300 < len(ids) < 5300)
        self.assertLess(set(ids), set(shot("photon-room").vertices("flash", 3)["id"]))

    def test_the_y_up_copy_has_the_same_places_sizes_and_speeds(self):
        for name in EDITS:
            ours, turned = stages(name)
            frame = ends(ours)[1]
            for prim in ours.Traverse():
                if prim.IsA(UsdGeom.Xformable):
                    twin = turned.GetPrimAtPath(prim.GetPath())
                    expected = in_world(prim, frame) @ TO_Y_UP.T
                    np.testing.assert_allclose(
                        in_world(twin, frame), expected, 1e-6, 1e-6, err_msg=str(twin)
                    )
                    if prim.IsA(UsdGeom.Points):
                        self.assertEqual(
                            *(p.GetAttribute("widths").Get(frame) for p in (prim, twin))
                        )

    def test_a_volume_s_extent_holds_its_density(self):
        checked = 0
        for stage in stages("smoke") + stages("oddities"):
            for prim in filter(lambda prim: prim.IsA(UsdVol.Volume), stage.Traverse()):
                for frame in ends(stage):
                    file = prim.GetChild("density").GetAttribute("filePath").Get(frame)
                    grid = vdb.read(file.resolvedPath, "density")
                    box = grid.evalActiveVoxelBoundingBox()
                    corners = np.array([grid.transform.indexToWorld(at) for at in box])
                    low, high = np.array(UsdVol.Volume(prim).GetExtentAttr().Get(frame))
                    self.assertTrue((low < corners).all() and (corners < high).all())
                    self.assertLess((high - low).max(), 3 * np.ptp(corners, axis=0).max())
                    checked += 1
        self.assertEqual(checked, 12)

    def test_a_texture_has_its_colour_space(self):
        stage = stages("oddities")[0]
        image = stage.GetPrimAtPath("/shot/materials/sign/image")
        self.assertEqual(image.GetAttribute("inputs:sourceColorSpace").Get(), "sRGB")

    def test_names_stay_text(self):
        stage = stages("oddities")[0]
        self.assertIn(AWKWARD, [prim.GetMetadata("displayName") for prim in stage.Traverse()])
