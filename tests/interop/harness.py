"""Runs the binary for the tests in which other programs read its files."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PUFF = ROOT / "tests" / "fixtures" / "puff.toml"
# A Python with the `bpy` module.
BLENDER_PYTHON = os.environ.get("BLENDER_PYTHON", sys.executable)


def output_of(*command, with_errors=False):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise AssertionError(done.stdout[-2000:] + done.stderr)
    return done.stdout + (done.stderr if with_errors else "")


def binary():
    """The one that FLASHPOT names, or else cargo's."""
    if "FLASHPOT" in os.environ:
        return os.environ["FLASHPOT"]
    build = ["cargo", "build", "--message-format=json", "--manifest-path", ROOT / "Cargo.toml"]
    messages = map(json.loads, output_of(*build).splitlines())
    return next(message["executable"] for message in messages if message.get("executable"))


def flashpot(*arguments):
    return output_of(binary(), *arguments)


def tool(name):
    """A command from PyPI: in the folder that TOOLS names, or else on the PATH."""
    return Path(os.environ.get("TOOLS", "")) / name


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
