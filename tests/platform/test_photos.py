import functools
import io
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from benchmarks.measuring import cost_here
from somascope_shared.errors import Refusal
from somascope_shared.photos import read_photo
from somascope_shared.pictures import encode_png
from somascope_shared.uploads import Upload

ROWS, COLUMNS = np.mgrid[:48, :64]
SCENE = np.dstack([ROWS * 5, COLUMNS * 3, ROWS + COLUMNS * 2]).astype(np.uint8)
WITH_EXIF = ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIF"]
FORMATS = [*WITH_EXIF, "BMP"]


def saved(image, kind, **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


@functools.cache
def scene_as(kind):
    return saved(Image.fromarray(SCENE), kind)


def read(data):
    return read_photo(Upload.of(data, field="before"))


@pytest.mark.parametrize("kind", WITH_EXIF)
@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (3, 2), (6, 1), (8, 3)])
def test_a_photograph_reads_as_it_is_displayed(kind, orientation, turns):
    image = Image.fromarray(np.rot90(SCENE, turns))
    image.getexif()[0x0112] = orientation
    photo = read(saved(image, kind, exif=image.getexif().tobytes()))
    assert photo.shape == SCENE.shape
    assert np.abs(photo.astype(int) - SCENE).mean() < 4


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_grey_of_either_depth_gives_the_same_photograph(kind):
    grey = SCENE[..., 0]
    for pixels in (grey, grey.astype(np.uint16) * 257):
        assert (read(saved(Image.fromarray(pixels), kind)) == grey[..., None]).all()


@pytest.mark.parametrize("mode", ["RGB", "L", "P", "1"])
def test_a_bmp_of_any_mode_is_read_whole(mode):
    image = Image.fromarray(np.tile(SCENE, (9, 5, 1))).convert(mode)
    assert (read(saved(image, "BMP")) == np.asarray(image.convert("RGB"))).all()


def test_a_heic_may_be_grey_with_ten_bits():
    grey = SCENE[..., 0]
    photo = read(saved(Image.fromarray(grey.astype(np.uint16) * 257), "HEIF"))
    assert np.abs(photo.astype(int) - grey[..., None]).mean() < 2


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"subsampling": 0}])
def test_a_plain_jpeg_has_the_pixels_that_any_other_way_gives_and_must_be_whole(options):
    data = saved(Image.fromarray(SCENE), "JPEG", **options)
    assert (read(data) == np.asarray(Image.open(io.BytesIO(data)))).all()
    for length in range(len(data) // 2, len(data) - 10, 7):
        with pytest.raises(Refusal, match="cut off"):
            read(data[:length])


def test_a_png_that_says_last_that_it_is_turned_reads_as_it_is_displayed():
    image = Image.fromarray(np.rot90(SCENE))
    image.getexif()[0x0112] = 6
    data = saved(image, "PNG", exif=image.getexif().tobytes())
    start, end = data.index(b"eXIf") - 4, data.index(b"IDAT") - 4
    assert (read(data[:start] + data[end:-12] + data[start:end] + data[-12:]) == SCENE).all()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_a_plain_photograph_is_held_only_once(kind):
    data = saved(Image.new("RGB", (4000, 3000), "pink"), kind, compress_level=1)
    read(scene_as(kind))
    assert cost_here(lambda: read(data)).peak_mb - cost_here(lambda: None).peak_mb < 1.5 * 36


@pytest.mark.parametrize("picture", [SCENE, SCENE[::-2, 3:4], SCENE[:1]])
def test_a_drawn_picture_is_a_sound_png_of_its_pixels(picture):
    Image.open(io.BytesIO(png := encode_png(picture))).verify()
    assert np.array_equal(Image.open(io.BytesIO(png)), picture)


def test_transparent_parts_are_white_and_the_rest_unchanged():
    scene = np.tile(SCENE, (11, 7, 1))  # of several bands
    alpha = np.where(np.indices(scene.shape[:2])[0] < 10, 0, 255).astype(np.uint8)
    photo = read(saved(Image.fromarray(np.dstack([scene, alpha])), "PNG"))
    assert (photo[:10] == 255).all()
    assert (photo[10:] == scene[10:]).all()
    assert photo.base is None  # or it would keep the room that alpha took


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("share", [0, 0.05, 0.6, 0.8])
def test_a_cut_off_file_is_refused_by_field(kind, share):
    data = scene_as(kind)
    with pytest.raises(Refusal, match=r"before: .*cut off") as refusal:
        read(data[: int(len(data) * share)])
    assert refusal.value.document()["field"] == "before"


def test_too_many_pixels_are_refused_before_they_are_decoded():
    with pytest.raises(Refusal, match="megapixels"):
        read(saved(Image.new("1", (20_000, 20_000)), "PNG", compress_level=1)[:200])


@settings(max_examples=150)
@given(st.sampled_from(FORMATS), st.lists(st.tuples(st.integers(0, 400), st.integers(0, 255))))
def test_a_damaged_file_is_read_or_refused(kind, changes):
    data = bytearray(scene_as(kind))
    for position, value in changes:
        data[position % len(data)] = value
    try:
        photo = read(bytes(data))
    except Refusal:
        return
    assert (photo.ndim, photo.dtype) == (3, np.uint8)
