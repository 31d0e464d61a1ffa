"""Make the pictures of docs/recipes.md again, from its own blocks of TOML and from the presets.

    python renders/gallery/recipes/pictures.py FLASHPOT [NAME ...]

FLASHPOT is the binary, and each NAME a picture's, such as lean-left; by default all.
Finished work under renders/recipes/ is kept. Needs Python 3.11.
"""

import json
import re
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
WORK = HERE.parents[1] / "recipes"
PAGE = HERE.parents[2] / "docs" / "recipes.md"
# The frame that each picture shows, where that is not the preset's last.
FRAMES = {
    "already-burning": 1,
    "half-speed": 35,
    "candle": 2,
    "explosion": 54,
    "dust": 14,
    "flamethrower": 24,
}


def edits(table: dict[str, Any], prefix: str = "") -> Iterator[str]:
    """As `--set` takes them. JSON's numbers, strings and lists are TOML's too."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from edits(value, f"{prefix}{key}.")
        else:
            yield f"--set={prefix}{key}={json.dumps(value)}"


def picture(flashpot: Path, name: str, preset: str, recipe: str) -> None:
    """A recipe is shown at preview quality, and a preset as it is written."""
    scene = WORK / f"{name}.toml"
    scene.unlink(missing_ok=True)
    subprocess.run([flashpot, "new", preset, "-o", scene], check=True)
    frame = FRAMES.get(name, tomllib.loads(scene.read_text())["time"]["frames"])
    flags = ["--quality=preview", "--set=render.size=[960,540]"] if recipe else []
    flags += [*edits(tomllib.loads(recipe)), '--set=develop.format="jpeg"']
    flags += ["--set=export.stage=false", f"--frames={frame}"]
    subprocess.run([flashpot, "run", scene, "-o", WORK / name, *flags], check=True)
    shutil.copyfile(WORK / name / "jpg" / f"{name}.{frame:04}.jpg", HERE / f"{name}.jpg")


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    pattern = r"recipes/([\w-]+)\.jpg\)(?:\n\n```toml\n# flashpot new (\w+)\n(.*?)```)?"
    for name, preset, recipe in re.findall(pattern, PAGE.read_text(encoding="utf-8"), re.DOTALL):
        if name in sys.argv[2:] or len(sys.argv) == 2:
            picture(Path(sys.argv[1]), name, preset or name, recipe)


if __name__ == "__main__":
    main()
