"""`cargo install` gives a binary that needs no checkout."""

import contextlib
import shutil
import tarfile

from harness import ROOT, ShotCase, output_of

# The dependencies are built already, and our own crate need not be fast to be whole.
TARGET = ["--target-dir", ROOT / "target"]
QUICK = ["--locked", "--debug", *TARGET, "--config", "profile.dev.package.flashpot.opt-level=0"]


class Install(ShotCase):
    def assert_works(self, source, *arguments):
        prefix, empty = self.scratch(), self.scratch()
        output_of("cargo", "install", *arguments, "--root", prefix, *QUICK)
        shutil.rmtree(source)
        with contextlib.chdir(empty):
            output_of(prefix / "bin/flashpot", "new", "smoke")
            small = ["--quality=draft", "--frames=1-2", "--set=render.size=[128, 72]"]
            output_of(prefix / "bin/flashpot", "run", "smoke.toml", *small)
        for file in ["cache/gas.0002.vdb", "png/smoke.0002.png", "smoke.gif", "blender.py"]:
            self.assertTrue((empty / "renders/smoke-draft" / file).is_file(), file)

    def test_from_the_packaged_crate(self):
        folder = self.scratch()
        flags = ["--locked", "--allow-dirty", "--no-verify", "--target-dir", folder]
        output_of("cargo", "package", "--manifest-path", ROOT / "Cargo.toml", *flags)
        [crate] = (folder / "package").glob("*.crate")
        # The most that crates.io takes.
        self.assertLess(crate.stat().st_size, 10e6)
        with tarfile.open(crate) as archive:
            archive.extractall(folder)
        self.assert_works(folder / crate.stem, "--path", folder / crate.stem)

    def test_from_a_git_url(self):
        clone = self.scratch() / "flashpot"
        output_of("git", "init", clone)
        output_of("git", "-C", clone, "fetch", "--depth=1", ROOT, "HEAD:installed")
        self.assert_works(clone, "--git", clone.as_uri(), "--branch", "installed")
