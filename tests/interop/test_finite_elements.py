"""We read the meshes that Gmsh and TetGen write, and meshio reads our VTU files."""

import json
import subprocess

import meshio
import numpy as np
from harness import ShotCase, flashpot

# A bar with a square section, pulled along x.
GEOMETRY = """SetFactory("OpenCASCADE");
Box(1) = {0, 0, 0, 2, 0.5, 0.5};
Physical Surface("root") = {1};
Physical Surface("tip") = {2};
Physical Volume("bar") = {1};
Mesh.MeshSizeMax = 0.3;
Mesh.SaveGroupsOfNodes = 1;
"""
BOXES = ("max = [0, 9, 9]", "min = [2, -9, -9]")
GROUPS = ("group = 'root'", "group = 'tip'")
STRESS, YOUNG = 4000, 1e6


def run(*line):
    subprocess.run(line, check=True, capture_output=True)


class Bar(ShotCase):
    def setUp(self):
        self.folder = self.scratch()
        (self.folder / "bar.geo").write_text(GEOMETRY)

    def gmsh(self, name, *options):
        run("gmsh", self.folder / "bar.geo", *options, "-o", self.folder / name)
        return name

    def pull(self, mesh, regions, order):
        """Any mesh carries an even stress exactly, if its nodes are read in their right order."""
        scene = self.folder / "bar.toml"
        scene.write_text(
            f"""air.gravity = 0
            [solid.bar]
            mesh = '{mesh}'
            young = {YOUNG}
            poisson = 0
            {"order = 1" if order == 1 else ""}
            density = 1
            pin = [{{ {regions[0]} }}]
            load = [{{ {regions[1]}, force = [{STRESS / 4}, 0, 0] }}]"""
        )
        found = json.loads(flashpot("analyze", "static", scene, "--json", "-o", self.folder))["bar"]
        self.assertEqual(found["order"], order)
        np.testing.assert_allclose(found["volume"], 0.5)
        np.testing.assert_allclose(found["max_displacement"], 2 * STRESS / YOUNG, 1e-6)
        np.testing.assert_allclose(found["max_von_mises"], STRESS, 1e-6)
        return found

    def test_gmsh_s_formats_load_with_their_groups(self):
        for order in (1, 2):
            for name, *options in (
                ("bar.msh", "-format", "msh22"),
                ("bar.msh", "-format", "msh22", "-bin"),
                ("bar.msh", "-format", "msh41"),
                ("bar.msh", "-format", "msh41", "-bin"),
                ("bar.msh", "-format", "msh41", "-save_all", "-save_parametric"),
                ("bar.inp",),
            ):
                with self.subTest(name=name, order=order, options=options):
                    self.pull(self.gmsh(name, "-3", "-order", str(order), *options), GROUPS, order)

    def test_tetgen_s_files_load(self):
        surface = self.folder / self.gmsh("bar.stl", "-2", "-save_all")
        for order, switches in ((1, "-pq"), (1, "-pqz"), (2, "-pqo2")):
            with self.subTest(switches=switches):
                run("tetgen", switches, surface)
                self.pull("bar.1.node", BOXES, order)

    def test_meshio_reads_the_deformed_grid_and_its_fields(self):
        for order, kind in ((1, "tetra"), (2, "tetra10")):
            found = self.pull(self.gmsh("bar.msh", "-3", "-order", str(order)), GROUPS, order)
            grid = meshio.read(self.folder / "analysis" / "bar.static.vtu")
            cells, moved = grid.cells_dict[kind], grid.point_data["displacement"]
            self.assertEqual((len(grid.points), len(cells)), (found["nodes"], found["elements"]))
            rest = grid.points - moved
            np.testing.assert_allclose(moved, rest * [STRESS / YOUNG, 0, 0], atol=1e-9)
            np.testing.assert_allclose(grid.point_data["von_mises"], STRESS, 1e-6)
            np.testing.assert_allclose(
                grid.point_data["stress"] - np.eye(6)[0] * STRESS, 0, 0, 0.01
            )
            volumes = np.linalg.det(rest[cells[:, 1:4]] - rest[cells[:, :1]]) / 6
            self.assertGreater(volumes.min(), 0)
            np.testing.assert_allclose(volumes.sum(), 0.5)
            # VTK's order of the nodes on the edges.
            edges = ((0, 1), (1, 2), (2, 0), (0, 3), (1, 3), (2, 3))
            for middle, ends in zip(cells.T[4:], edges, strict=False):
                np.testing.assert_allclose(rest[middle], rest[cells[:, ends]].mean(1), atol=1e-9)
