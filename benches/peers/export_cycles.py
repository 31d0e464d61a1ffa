"""Render one frame of a Flashpot export with Cycles, as its blender.py sets it up."""

import runpy
from pathlib import Path

import bpy
from common import report
from cycles_common import timed_render

import scenes


def main() -> None:
    parser = scenes.render_parser(__doc__)
    parser.add_argument("--folder", type=Path, required=True, help="the output folder")
    args = parser.parse_args()

    runpy.run_path(str(args.folder / "blender.py"))
    scene = bpy.context.scene
    scene.cycles.samples, scene.cycles.seed = args.spp, args.seed
    scene.cycles.use_denoising = scene.cycles.use_adaptive_sampling = False
    scene.render.image_settings.file_format = "OPEN_EXR"
    scene.render.filepath = str(args.out.resolve())
    report("cycles", timed_render(), spp=args.spp)


if __name__ == "__main__":
    main()
