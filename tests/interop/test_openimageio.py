"""OpenImageIO reads our EXR and PNG files, and we read what it writes."""

import numpy as np
import OpenImageIO as oiio
from harness import ShotCase, inspect


def read(file):
    image = oiio.ImageBuf(str(file))
    return image.nativespec(), image.nsubimages, image.get_pixels(oiio.FLOAT).astype(np.float64)


class Pictures(ShotCase):
    def test_every_exr_is_plain_half_rgba_in_rec_709(self):
        files = sorted((self.make("run") / "exr").iterdir())
        self.assertEqual(len(files), 4)
        for file in files:
            spec, parts, pixels = read(file)
            self.assertEqual((parts, spec.tile_width, spec.format), (1, 0, oiio.TypeHalf))
            self.assertEqual(spec.channelnames, ("R", "G", "B", "A"))
            self.assertEqual((spec.width, spec.height, spec.roi), (50, 37, spec.roi_full))
            self.assertEqual(
                (spec["compression"], spec["colorInteropID"]), ("zip", "lin_rec709_scene")
            )
            np.testing.assert_allclose(
                spec["chromaticities"], [0.64, 0.33, 0.3, 0.6, 0.15, 0.06, 0.3127, 0.329], rtol=1e-6
            )
            self.assertTrue(np.isfinite(pixels).all() and pixels.min() >= 0)
            self.assertLessEqual(pixels[..., 3].max(), 1)
            self.compare_means(file, spec, pixels)

    def test_the_ground_is_at_the_bottom_and_the_sky_has_its_colour(self):
        folder = self.make("run", "time.frames=1", "sky.radiance=[0.125,0.25,1e9]")
        pixels = read(folder / "exr" / "puff.0001.exr")[2]
        np.testing.assert_equal(pixels[0, 0, :3], [0.125, 0.25, 65504])
        self.assertGreater(pixels[-1, 0, 0], 0.25)

    def test_the_png_is_the_same_picture(self):
        folder = self.make("run")
        spec, _, png = read(folder / "png" / "puff.0004.png")
        exr = read(folder / "exr" / "puff.0004.exr")[2]
        self.assertEqual((spec.format, png.shape), (oiio.TypeUInt8, (37, 50, 3)))
        self.assertGreater(np.corrcoef(png[..., 1].flat, exr[..., 1].flat)[0, 1], 0.9)

    def test_inspect_reads_tiled_float_files(self):
        file, pixels = (
            self.scratch() / "tiled.exr",
            np.random.default_rng(1).random((70, 90, 3), np.float32),
        )
        image = oiio.ImageBuf(pixels)
        image.specmod()["compression"] = "piz"
        image.set_write_tiles(32, 32)
        self.assertTrue(image.write(str(file)))
        self.compare_means(file, image.spec(), pixels.astype(np.float64))

    def compare_means(self, file, spec, pixels):
        ours = {
            channel["name"]: channel["mean"] for channel in inspect(file)["parts"][0]["channels"]
        }
        np.testing.assert_allclose(
            [ours[name] for name in spec.channelnames], pixels.mean(axis=(0, 1))
        )
