"""The jsonschema package agrees with the parser about scenes."""

import json
import subprocess
import tomllib

from harness import ROOT, ShotCase, binary, flashpot, tool

MISTAKES = [
    "[gas]\nvoxelsize = 0.1",
    "[gas]\nvoxel_size = 0",
    "[gas]\nwalls = ['up']",
    "[gas]\ncooling.keys = [[0, 1, 2]]",
    "[source.a]\nposition = [0, 0, 1]",
    "[source.a]\nshape.sphere.radius = 1\nunevenness = 2",
    "[source.a]\nshape = { sphere.radius = 1, box.size = [1, 1, 1] }",
    "[pot.a]\nposition = [0, 1]",
    "[pot.a]\nparticles = 0.5",
    "[pot.a]\n[ground]\nmaterial.diffuse.albedo = {}",
]


class Schema(ShotCase):
    def setUp(self):
        self.schema = self.scratch() / "schema.json"
        self.schema.write_text(flashpot("schema"))

    def validate(self, scenes):
        folder, instances = self.scratch(), []
        for number, scene in enumerate(scenes):
            instance = folder / f"{number}-{scene.stem}.json"
            instance.write_text(json.dumps(tomllib.loads(scene.read_text())))
            instances += ["--instance", instance]
        command = [tool("jsonschema"), "--output=pretty", *instances, self.schema]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def test_every_scene_and_preset_is_valid(self):
        folders = ["scenes", "benches/scenes", "src/pipeline/commands/presets", "tests/fixtures"]
        scenes = [scene for folder in folders for scene in (ROOT / folder).glob("*.toml")]
        done = self.validate(scenes)
        self.assertGreater(len(scenes), 20)
        self.assertEqual(done.stdout.count("SUCCESS"), len(scenes), done.stderr[:4000])

    def test_both_refuse_mistakes(self):
        scenes = [self.scratch() / "scene.toml" for _ in MISTAKES]
        for scene, text in zip(scenes, MISTAKES, strict=True):
            scene.write_text(text)
            done = subprocess.run([binary(), "check", scene], capture_output=True, check=False)
            self.assertEqual(done.returncode, 2, text)
        done = self.validate(scenes)
        self.assertNotIn("SUCCESS", done.stdout)
        self.assertGreaterEqual(done.stderr.count("[ValidationError]"), len(scenes))
