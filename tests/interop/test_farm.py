"""Slurm and Open Job Description's own runner give the bytes of a local run."""

import os
import shutil
import subprocess
from unittest import mock

from cluster import cluster
from harness import PUFF, ShotCase, binary, flashpot, output_of, tool

# What a shell, Slurm or a template would each take for its own.
AWKWARD = """it's "100%j" $HOME `id` {{Param.Scene}} дым"""
FLAGS = ["--set", "seed=7", "--set", f"figure.heat={{kind='plot', title='''{AWKWARD}'''}}"]


def contents(folder):
    files = {str(file.relative_to(folder)): file for file in folder.rglob("*") if file.is_file()}
    # These two records list the job files, and the way from the folder to the scene.
    differing = ("farm/", "state/files", "state/source")
    kept = (name for name in files if not name.startswith(differing) and not name.endswith("mp4"))
    return {name: files[name].read_bytes() for name in kept}


class FarmCase(ShotCase):
    def setUp(self):
        self.home = self.scratch() / AWKWARD
        self.home.mkdir()
        self.scene = shutil.copy(PUFF, self.home / f"{AWKWARD}.toml")
        self.output = self.home / "out %a"
        self.shot = [self.scene, "-o", self.output, *FLAGS]

    def assert_like_a_local_run(self):
        local = self.scratch()
        flashpot("run", self.scene, "-o", local, *FLAGS)
        found, expected = contents(self.output), contents(local)
        self.assertEqual(sorted(found), sorted(expected))
        self.assertEqual([name for name in found if found[name] != expected[name]], [])
        self.assertLessEqual({"stage.usda", f"{AWKWARD}.gif", "figures/heat.svg"}, set(found))


class Slurm(FarmCase):
    @classmethod
    def setUpClass(cls):
        cls.inside = cls.enterClassContext(cluster())

    def farm(self, *flags):
        command = [*self.inside, binary(), "farm", "slurm", *self.shot, "--wait", *flags]
        return subprocess.run(command, capture_output=True, text=True, check=False, timeout=300)

    def test_a_shot_comes_out_as_it_does_here(self):
        flags = ["--threads=1", "--partition=tests", "--time=10", "--memory=1G"]
        done = self.farm(*flags, "--frames-per-task=3")
        self.assertEqual(done.returncode, 0, done.stderr)
        logs = sorted(log.stem for log in (self.output / "farm/logs").iterdir())
        self.assertEqual(logs, ["finish", "render-0", "render-1", "simulate"])
        self.assert_like_a_local_run()

    def test_a_failed_task_is_named_and_another_try_keeps_the_finished_frames(self):
        obstacle = self.output / "state/frames/0003.lock"
        obstacle.mkdir(parents=True)
        done = self.farm()
        self.assertEqual(done.returncode, 1, done.stderr)
        for phrase in [
            "1 of the jobs failed",
            "render 3-3: FAILED",
            "render-2.log",
            "cannot write",
        ]:
            self.assertIn(phrase, done.stderr)

        shutil.rmtree(obstacle)
        finished = {file: file.stat().st_mtime_ns for file in (self.output / "exr").iterdir()}
        self.assertEqual(len(finished), 3)
        done = self.farm()
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual({file: file.stat().st_mtime_ns for file in finished}, finished)
        self.assert_like_a_local_run()

    def test_a_flag_wins_over_the_environment(self):
        with mock.patch.dict(os.environ, SBATCH_PARTITION="absent"):
            done = self.farm("--partition=tests", "--frames=1")
        self.assertEqual(done.returncode, 0, done.stderr)

    def test_what_slurm_refuses_is_passed_on(self):
        done = self.farm("--partition=absent")
        self.assertEqual(done.returncode, 1)
        self.assertIn("invalid partition", done.stderr)


class OpenJobDescription(FarmCase):
    def test_a_shot_comes_out_as_it_does_here(self):
        flags = ["--frames-per-task=3", "--time=10", "--memory=1G"]
        template = flashpot("farm", "openjd", *self.shot, *flags).strip()
        output_of(tool("openjd"), "check", template)
        output_of(tool("openjd"), "run", template)
        self.assert_like_a_local_run()

    def test_more_edits_than_parameters_make_a_valid_template(self):
        edits = [f"--set=seed={seed}" for seed in range(60)]
        output_of(tool("openjd"), "check", flashpot("farm", "openjd", *self.shot, *edits).strip())
