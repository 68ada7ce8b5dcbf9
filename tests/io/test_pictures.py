import struct
import zlib
from dataclasses import replace

import imagecodecs
import numpy as np
import PIL.Image
import pytest
import SimpleITK
import tifffile
from grids_for_tests import noise
from numpy.testing import assert_allclose, assert_array_equal
from PIL import ImageDraw

from isofront import Image, InputError, load, save_image
from isofront.inputs.prepare import prepare
from isofront.io import write_like

SHAPE = (40, 60)
RED, GREEN, BLUE, BLACK = (230, 30, 40), (0, 200, 0), (20, 20, 255), (0, 0, 0)


def saved(array, path, **options):
    PIL.Image.fromarray(array).save(path, **options)
    return path


@pytest.fixture
def picture(tmp_path):
    return saved(noise(SHAPE, "u1"), tmp_path / "picture.png")


def three_strokes():
    labels = np.zeros(SHAPE, np.uint8)
    labels[5:10, 5:30], labels[20, 10:50], labels[28:36, 40:44] = 1, 2, 3
    return labels


@pytest.mark.parametrize("shape", [SHAPE, (*SHAPE, 3)])
def test_16_bit_png_values_are_intact(tmp_path, shape):
    values = noise(shape, "u2") * 500 + 1
    (tmp_path / "deep.png").write_bytes(imagecodecs.png_encode(values))
    image = load(tmp_path / "deep.png")
    assert_array_equal(image.data, values, strict=True)
    assert not image.calibrated


def test_a_palette_gives_labels_as_seeds_and_colours_as_an_image(tmp_path, picture):
    indexed = PIL.Image.fromarray(three_strokes())
    indexed.putpalette([255, 255, 255, *BLACK, *RED, *BLUE])
    indexed.save(tmp_path / "palette.png")
    prepared = prepare(picture, tmp_path / "palette.png")
    assert_array_equal(prepared.problem.seeds, three_strokes())
    assert [style.colour for style in prepared.styles.values()] == [BLACK, RED, BLUE]
    assert_array_equal(prepare(picture, mask=tmp_path / "palette.png").problem.mask, three_strokes() > 0)
    assert_array_equal(prepare(tmp_path / "palette.png").image.data, indexed.convert("RGB"))


@pytest.mark.parametrize("mode", ["RGBA", "RGB", "LA", "1"])
def test_an_opaque_mask_ignores_alpha(tmp_path, picture, mode):
    inside = three_strokes() > 0
    PIL.Image.fromarray(inside.astype("u1") * 255).convert(mode).save(tmp_path / "mask.png")
    assert_array_equal(prepare(picture, mask=tmp_path / "mask.png").problem.mask, inside)
    assert_array_equal(prepare(picture, tmp_path / "mask.png").problem.seeds > 0, inside)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize(
    ("background", "inks"),
    [
        ((9, 99, 9, 0), [RED, GREEN, BLUE]),
        ((0, 0, 0, 0), [RED, GREEN, BLACK]),
        ((0, 0, 0, 255), [RED, GREEN, BLUE]),
        ((0, 0, 0, 255), [(255, 0, 0), (128, 0, 0), (255, 255, 255)]),
        ((255, 255, 255, 255), [RED, GREEN, BLUE]),
    ],
)
def test_each_painted_colour_is_a_class(tmp_path, picture, background, inks, suffix):
    layer = np.array([background, *((*ink, 255) for ink in inks)], np.uint8)[three_strokes()]
    prepared = prepare(picture, saved(layer, tmp_path / f"layer{suffix}"))
    assert_array_equal(prepared.problem.seeds, three_strokes())
    assert [style.colour for style in prepared.styles.values()] == inks


@pytest.mark.parametrize("background", [(0, 0, 0, 0), (0, 0, 0, 255), (255, 255, 255, 255)])
@pytest.mark.parametrize("width", [1, 2, 6])
def test_a_soft_brush_makes_no_further_classes(tmp_path, picture, background, width):
    large = PIL.Image.new("RGBA", (SHAPE[1] * 8, SHAPE[0] * 8), background)
    ImageDraw.Draw(large).line([(40, 50), (400, 110)], RED, 8 * width)
    ImageDraw.Draw(large).line([(40, 280), (400, 200), (380, 60)], BLUE, 8 * width)
    large.reduce(8).save(tmp_path / "soft.png")
    prepared = prepare(picture, tmp_path / "soft.png")
    assert prepared.problem.class_numbers == (1, 2)
    assert (prepared.problem.seeds[10, 27], prepared.problem.seeds[30, 27]) == (1, 2)
    red_area = np.count_nonzero(np.all(np.asarray(large)[..., :3] == RED, axis=-1)) / 64
    assert np.count_nonzero(prepared.problem.seeds == 1) == pytest.approx(red_area, rel=0.2)


def test_strokes_painted_on_the_grey_picture_itself(tmp_path, picture):
    painted = np.stack([noise(SHAPE, "u1")] * 3, axis=-1)
    for number, ink in enumerate((RED, GREEN, BLUE), 1):
        painted[three_strokes() == number] = ink
    assert_array_equal(prepare(picture, saved(painted, tmp_path / "over.png")).problem.seeds, three_strokes())


def test_a_photograph_or_a_jpeg_is_no_layer_of_strokes(tmp_path, picture):
    with pytest.raises(InputError, match="more than 16 colours"):
        prepare(picture, saved(2 * noise((*SHAPE, 3), "u1"), tmp_path / "photo.png"))
    with pytest.raises(InputError, match="as PNG"):
        prepare(picture, saved(three_strokes(), tmp_path / "strokes.jpg"))


def test_a_jpeg_is_read_as_it_is_displayed(tmp_path):
    stored = np.zeros((*SHAPE, 3), np.uint8)
    stored[:16, :16] = RED
    exif = PIL.Image.Exif()
    exif[0x0112] = 6  # Turn a quarter clockwise to display.
    image = load(saved(stored, tmp_path / "photo.jpg", exif=exif, quality=98, subsampling=0))
    assert_allclose(image.data, np.rot90(stored, -1), atol=12)
    with PIL.Image.open(write_like(image.data[..., 0] > 99, image, tmp_path / "labels")) as labels:
        assert_array_equal(labels, np.rot90(stored[..., 0] > 0, -1))
        assert not labels.getexif()


@pytest.mark.parametrize("pages", [3, 4, 20])
@pytest.mark.parametrize("writer", ["pillow", "lzw", "tifffile", "imagej", "page by page"])
def test_grey_pages_are_a_stack(tmp_path, pages, writer):
    stack, path = noise((pages, 9, 11), "u1"), tmp_path / "stack.tif"
    if writer in ("pillow", "lzw"):
        rest = [PIL.Image.fromarray(page) for page in stack[1:]]
        saved(
            stack[0],
            path,
            save_all=True,
            append_images=rest,
            dpi=(72, 72),
            compression="tiff_lzw" * (writer == "lzw") or None,
        )
    elif writer == "page by page":
        for page in stack:
            tifffile.imwrite(path, page, append=True)
    else:
        tifffile.imwrite(path, stack, photometric="minisblack", imagej=writer == "imagej")
    image = load(path)
    assert_array_equal(image.data, stack)
    assert not image.has_channels
    assert not image.calibrated


@pytest.mark.parametrize("planes", ["contig", "separate"])
def test_rgb_tiff_is_a_2d_colour_picture(tmp_path, planes):
    rgb = noise((9, 11, 3), "u1")
    stored = rgb if planes == "contig" else np.moveaxis(rgb, -1, 0)
    tifffile.imwrite(tmp_path / "rgb.tif", stored, photometric="rgb", planarconfig=planes)
    image = load(tmp_path / "rgb.tif")
    assert image.shape == (9, 11)
    assert_array_equal(image.data, rgb)


def test_imagej_and_ome_spacing_is_read(tmp_path):
    stack = noise((5, 2, 9, 11), "u2")
    imagej = {"axes": "ZCYX", "unit": "micron", "spacing": 2.0}
    tifffile.imwrite(tmp_path / "ij.tif", stack, imagej=True, resolution=(1 / 0.25, 1 / 0.5), metadata=imagej)
    ome = {"axes": "ZCYX", "PhysicalSizeX": 0.25, "PhysicalSizeY": 0.5, "PhysicalSizeZ": 2.0}
    tifffile.imwrite(tmp_path / "ome.tif", stack, ome=True, metadata=ome)
    for name in ("ij.tif", "ome.tif"):
        image = load(tmp_path / name)
        assert_allclose(image.spacing, (2e-3, 5e-4, 2.5e-4))
        assert_array_equal(image.data, np.moveaxis(stack, 1, -1))


def test_a_stack_with_only_a_pixel_size_has_no_volume(tmp_path):
    metadata = {"axes": "ZYX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
    tifffile.imwrite(tmp_path / "a.ome.tif", noise((5, 9, 11), "u2"), metadata=metadata)
    image = load(tmp_path / "a.ome.tif")
    assert not image.calibrated
    assert "between its pages" in image.warnings[0]


@pytest.mark.parametrize("dtype", ["u1", "u2", "u4", "f4"])
@pytest.mark.parametrize(
    ("shape", "spacing"), [((9, 11), None), ((9, 11), (0.3, 0.7)), ((3, 9, 4), (2, 0.3, 0.7))]
)
def test_outputs_of_a_picture_are_pictures(tmp_path, dtype, shape, spacing):
    path = save_image(
        Image(noise(shape, "u1"), calibrated=False), tmp_path / ("in.tif" if len(shape) == 3 else "in.png")
    )
    reference = prepare(path, spacing=spacing).image
    written = write_like(noise(shape, dtype), reference, tmp_path / "out")
    assert written.suffix == (".png" if spacing is None and dtype in ("u1", "u2") else ".tif")
    back = load(written)
    assert_array_equal(back.data, noise(shape, dtype), strict=True)
    assert back.calibrated == (spacing is not None)
    assert_allclose(back.affine, reference.affine, atol=1e-7)


@pytest.mark.parametrize(
    ("name", "shape"), [("a.png", (9, 11, 3)), ("a.tif", (9, 11, 2)), ("a.tif", (4, 9, 11, 3))]
)
def test_a_pictures_channels_come_back(tmp_path, name, shape):
    back = load(save_image(Image(noise(shape, "u1"), has_channels=True), tmp_path / name))
    assert back.has_channels
    assert_array_equal(back.data, noise(shape, "u1"))


def test_seeds_that_itk_saved_for_a_picture_land_on_it(tmp_path, picture):
    drawn = SimpleITK.GetImageFromArray(three_strokes())
    SimpleITK.WriteImage(drawn, tmp_path / "whole.nii.gz")
    SimpleITK.WriteImage(drawn[3:55, 2:38], tmp_path / "cropped.nrrd")
    for name in ("whole.nii.gz", "cropped.nrrd"):
        assert_array_equal(prepare(picture, tmp_path / name).problem.seeds, three_strokes())


def test_a_layer_painted_over_a_2d_scan_is_turned_to_fit(tmp_path, picture):
    scan = replace(load(picture), data=noise(SHAPE[::-1]), affine=np.eye(4), placed=True, source=None)
    assert_array_equal(
        prepare(scan, saved(three_strokes(), tmp_path / "layer.png")).problem.seeds, three_strokes().T
    )


def test_a_picture_that_claims_too_much_is_refused(tmp_path, picture):
    content = picture.read_bytes()
    header = b"IHDR" + struct.pack(">II", 60000, 60000) + content[24:29]
    picture.write_bytes(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])
    with pytest.raises(InputError, match=r"picture\.png is too large"):
        load(picture)
    tifffile.imwrite(tmp_path / "huge.tif", noise(SHAPE, "u1"), metadata=None)
    with tifffile.TiffFile(tmp_path / "huge.tif", mode="r+") as file:
        for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
            file.pages[0].tags[tag].overwrite(60000)
    with pytest.raises(InputError, match=r"huge\.tif.*limit"):
        load(tmp_path / "huge.tif")
