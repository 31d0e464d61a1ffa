"""Runs the binary for the tests in which other programs read its files."""

import json
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PUFF = ROOT / "tests" / "fixtures" / "puff.toml"


def flashpot(*arguments):
    command = ["cargo", "run", "--quiet", "--manifest-path", ROOT / "Cargo.toml", "--", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise AssertionError(done.stderr)
    return done.stdout


def inspect(file):
    return json.loads(flashpot("inspect", file, "--json"))


class ShotCase(unittest.TestCase):
    def scratch(self):
        return Path(self.enterContext(tempfile.TemporaryDirectory()))

    def make(self, command, *edits, scene=PUFF):
        """Runs a command on a scene, and returns the output folder."""
        folder = self.scratch()
        flashpot(command, scene, "-o", folder, *(f"--set={edit}" for edit in edits))
        return folder
