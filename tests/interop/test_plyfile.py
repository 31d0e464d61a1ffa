"""plyfile reads our PLY files, and we read what it writes."""

import csv

import numpy as np
from harness import ROOT, ShotCase, inspect
from plyfile import PlyData, PlyElement

SPLASH = ROOT / "tests" / "fixtures" / "splash.toml"
FLOATS = ("x", "y", "z", "vx", "vy", "vz", "radius", "temperature")
LAYOUT = [(name, "<f4") for name in FLOATS] + [("id", "<i4")]


def vertices(file):
    return PlyData.read(file)["vertex"].data


class Particles(ShotCase):
    def test_every_frame_of_a_liquid_matches_its_statistics(self):
        folder = self.make("simulate", scene=SPLASH)
        rows = list(csv.DictReader((folder / "stats.csv").read_text().splitlines()))
        self.assertEqual(len(rows), 3)
        for row in rows:
            water = vertices(folder / "cache" / f"water.{int(row['frame']):04}.ply")
            self.assertEqual(water.dtype.descr, [*LAYOUT, ("pressure", "<f4")])
            np.testing.assert_equal(water["id"], np.arange(1800))
            np.testing.assert_allclose(water["radius"], 0.01)
            np.testing.assert_allclose(water["temperature"], 288.15)
            speeds = np.linalg.norm([water[axis] for axis in ("vx", "vy", "vz")], axis=0)
            np.testing.assert_allclose(
                [water["x"].max(), water["z"].mean(), speeds.max()],
                [
                    float(row[f"liquid.water.{key}"])
                    for key in ("front", "mean_height", "max_speed")
                ],
                rtol=1e-5,
            )

    def test_a_liquid_s_surface_is_closed_and_has_its_volume(self):
        for file in sorted((self.make("simulate", scene=SPLASH) / "surface").glob("water.*.ply")):
            mesh = PlyData.read(file)
            faces, points = np.stack(mesh["face"]["vertex_indices"]), mesh["vertex"].data
            self.assertEqual(points.dtype.names, (*FLOATS[:6], "nx", "ny", "nz"))
            edges = {(face[at - 1], face[at]) for face in faces.tolist() for at in range(3)}
            self.assertEqual((len(edges), edges), (faces.size, {(b, a) for a, b in edges}))
            corners = np.stack([points[axis] for axis in "xyz"], 1).astype(float)[faces]
            self.assertAlmostEqual(np.linalg.det(corners).sum() / 6 / 1800 / 0.02**3, 1, delta=0.01)
        self.assertEqual(file.name, "water.0003.ply")

    def test_a_pot_s_parcels_have_the_same_layout_and_distinct_ids(self):
        scene = self.scratch() / "pot.toml"
        scene.write_text("gas.voxel_size = 0.1\npot.main = { powder_mass = 0.05, particles = 500 }")
        parcels = vertices(self.make("simulate", scene=scene) / "cache" / "main.0001.ply")
        self.assertEqual(parcels.dtype.descr[:9], LAYOUT)
        self.assertEqual(len(set(parcels["id"])), len(parcels))
        self.assertGreater(len(parcels), 0)

    def test_an_empty_frame_has_every_property(self):
        """`cargo test` holds the writer to this file's bytes."""
        empty = vertices(SPLASH.with_name("empty.ply"))
        self.assertEqual((len(empty), empty.dtype.descr), (0, LAYOUT))

    def test_inspect_reads_meshes_in_every_encoding(self):
        points = np.zeros(50, [("x", "f8"), ("y", "f4"), ("z", "i2"), ("red", "u1")])
        for name in points.dtype.names:
            points[name] = np.random.default_rng(len(name)).uniform(0, 200, 50)
        faces = np.array([([0, 1, 2],)] * 7, [("vertex_indices", "i4", 3)])
        elements = [PlyElement.describe(points, "vertex"), PlyElement.describe(faces, "face")]
        for options in ({"text": True}, {"byte_order": "<"}, {"byte_order": ">"}):
            file = self.scratch() / "mesh.ply"
            PlyData(elements, **options).write(str(file))
            vertex, face = inspect(file)["elements"]
            self.assertEqual((face["count"], face["properties"][0]["mean"]), (7, 3))
            np.testing.assert_allclose(
                [found["mean"] for found in vertex["properties"]],
                [points[name].mean(dtype="f8") for name in points.dtype.names],
            )
