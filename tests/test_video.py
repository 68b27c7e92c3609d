"""Video files and folders of frames: their times, their bits and their partners."""

import struct
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keras_fas import InputError
from keras_fas.datasets.capture import Capture, Source
from keras_fas.datasets.readers import open_dataset
from keras_fas.io.pairing import paired
from keras_fas.io.sources import moments

UNEVEN = [0, 1, 2, 3, 6, 9, 12, 42, 43, 44]


def film(path, ticks, codec="ffv1", form="gray", picture=None, rotation=0):
    """A frame at each of these thirtieths of a second, by default of the grey level 20 + 4 × tick."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as file:
        stream = file.add_stream(codec, 30)
        stream.cctx.width, stream.cctx.height, stream.cctx.pix_fmt = 48, 32, form
        if rotation:
            stream.set_display_rotation(rotation)
        for tick in ticks:
            image = np.full((32, 48), 20 + 4 * tick, "uint8") if picture is None else picture
            frame = av.VideoFrame.from_ndarray(image, "gray" if image.dtype == np.uint8 else form)
            frame.pts, frame.time_base = tick, Fraction(1, 30)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return str(path)


def tick_of(image):
    return round((image.mean() - 20) / 4)


@pytest.mark.parametrize(
    ("name", "codec", "form"),
    [("a.mkv", "ffv1", "gray"), ("a.mp4", "libx264", "yuv420p"), ("a.avi", "mjpeg", "yuvj420p")],
)
def test_uneven_video_keeps_its_times_and_finds_its_partners(name, codec, form):
    found = list(moments({"left": film(name, UNEVEN, codec, form), "right": film("even.mkv", range(50))}))
    assert [when for when, _ in found] == pytest.approx([tick / 30 for tick in UNEVEN], abs=1e-3)
    assert [[tick_of(image) for image in frames.values()] for _, frames in found] == [[tick] * 2 for tick in UNEVEN]


@given(st.lists(st.sets(st.integers(4, 40)), min_size=2, max_size=3))
def test_streams_that_drop_frames_meet_exactly_where_all_have_one(kept):
    ticks = [sorted({*range(-9, 4), *own}) for own in kept]
    streams = {str(n): [(tick / 10 + n * 0.002, tick) for tick in own] for n, own in enumerate(ticks)}
    found = [set(frames.values()) for _, frames in paired(streams)]
    assert found == [{tick} for tick in sorted(set.intersection(*map(set, ticks)))]


@given(st.integers(5, 60), st.integers(12, 120), st.floats(0, 0.008))
def test_even_streams_pair_at_the_slower_rate(one, other, lag):
    slow, fast = sorted((one, other))
    first, second = [n / slow for n in range(slow)], [n / fast + lag for n in range(2 * fast)]
    found = paired({"a": zip(first, first, strict=True), "b": zip(second, second, strict=True)})
    gaps = [abs(frames["a"] - frames["b"]) for _, frames in found]
    assert len(gaps) >= slow - 1 and max(gaps) <= max(0.5 / fast, lag) + 1e-5


@pytest.mark.parametrize("stated_ms", [100, 400, 9000])
def test_a_whole_file_is_read_to_its_end_whatever_length_it_states(stated_ms, capsys):
    content = bytearray(Path(film("a.mkv", range(10))).read_bytes())
    struct.pack_into(">d", content, content.index(b"\x44\x89\x88") + 3, stated_ms)
    Path("a.mkv").write_bytes(content)
    assert [tick_of(frames["rgb"]) for _, frames in moments({"rgb": "a.mkv"})] == list(range(10))
    assert ("states 9.00 s" in capsys.readouterr().err) == (stated_ms == 9000)


@pytest.mark.parametrize(("name", "codec", "form"), [("a.mkv", "ffv1", "gray"), ("a.avi", "mjpeg", "yuvj420p")])
def test_a_cut_file_gives_its_frames_and_then_an_error(name, codec, form):
    with av.open(film(name, range(20), codec, form)) as file:
        end = [packet.pos for packet in file.demux()][12]
    Path(name).write_bytes(Path(name).read_bytes()[: end - 8])
    found = []
    with pytest.raises(InputError, match=f"{name} is damaged or cut short"):
        found.extend(tick_of(frames["rgb"]) for _, frames in moments({"rgb": name}))
    assert found in (list(range(11)), list(range(12)))


def test_a_damaged_frame_is_an_error():
    noise = np.random.default_rng(0).integers(0, 255, (32, 48), "uint8")
    content = Path(film("a.avi", range(3), "mpeg4", "yuv420p", noise)).read_bytes()
    start = content.index(b"movi") + 200
    Path("a.avi").write_bytes(content[:start] + bytes(200) + content[start + 200 :])
    with pytest.raises(InputError, match="damaged"):
        list(moments({"rgb": "a.avi"}))


@pytest.mark.parametrize(("form", "top"), [("gray16le", 60000), ("gray12le", 4000)])
def test_deep_video_keeps_every_bit_and_takes_the_unit(form, top):
    depth = np.random.default_rng(0).integers(1, top // 4, (32, 48), "uint16")
    path = film("deep.mkv", range(2), form=form, picture=depth * 4)
    frames = next(moments({"depth": path, "ir": path}, "0.25"))[1]
    assert np.array_equal(frames["depth"], depth) and np.array_equal(frames["ir"], depth * 4)
    assert np.array_equal(Capture({"depth": Source(path, 1)}, "", depth_unit="0.25").read("depth"), depth)


def test_a_phones_video_is_turned_upright():
    picture = np.full((32, 48), 30, "uint8")
    picture[:16, :16] = 220
    path = film("a.mp4", range(2), "libx264", "yuv420p", picture, rotation=90)
    np.testing.assert_allclose(next(moments({"rgb": path}))[1]["rgb"], cv2.VideoCapture(path).read()[1], atol=3)


def test_slnets_uneven_videos_are_paired_by_their_own_times():
    for view, ticks in (("left", UNEVEN), ("right", range(50))):
        film(f"set/subject_1/Subject_1_real_{view}cam.mp4", ticks, "libx264", "yuv420p")
    captures = open_dataset("set").captures
    assert [[tick_of(image) for image in one.frames().values()] for one in captures] == [[t, t] for t in UNEVEN]


def test_threads_read_one_video_without_meeting():
    path, order = film("a.mkv", range(40)), np.random.default_rng(0).integers(40, size=200).tolist()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda n: tick_of(Capture({"rgb": Source(path, n)}, "").read("rgb")), order)) == order


def folder(name, files):
    """Each image holds its value in `files`."""
    Path(name).mkdir()
    for stem, value in files.items():
        cv2.imwrite(f"{name}/{stem}.png", np.full((4, 4), value, "uint16"))
    return name


def pairs(depth, ir):
    found = moments({"depth": folder("depth", depth), "ir": folder("ir", ir)})
    return [(round(when * 30), int(frames["depth"][0, 0]), int(frames["ir"][0, 0])) for when, frames in found]


@pytest.mark.parametrize(
    "name",
    [
        lambda tick, lag: f"{tick + 8}",
        lambda tick, lag: f"cam{lag}_640x480_{tick:05d}",
        lambda tick, lag: f"{1305031102 + tick / 30 + lag / 1e3:.6f}",
        lambda tick, lag: f"{round(0.4 + tick / 30 + lag / 1e3, 3)}",
        lambda tick, lag: f"{round(tick * 100 / 3) + lag}",
        lambda tick, lag: f"_Depth_{1599999999999.123 + tick * 100 / 3 + lag:.14f}",
        lambda tick, lag: f"t{2 * 10**9 + tick * 33333 + lag * 1000}",
        lambda tick, lag: f"{1403636579763555584 + tick * 33333333 + lag * 10**6}",
        lambda tick, lag: f"{tick + 100 * lag:04d}_{1700000000000 + round(tick * 100 / 3) + lag}",
    ],
)
def test_folders_pair_by_number_or_by_time(name, capsys):
    depth, ir = [0, 1, 3, 4, 5, 6, 40, 41], [0, 2, 3, 4, 5, 6, 40, 41]
    found = pairs({name(tick, 0): tick for tick in depth}, {name(tick, 3): tick for tick in ir})
    assert found == [(tick, tick, tick) for tick in (0, 3, 4, 5, 6, 40, 41)]
    assert "left out: 2" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("depth", "ir"),
    [
        (["9", "10", "11"], ["509", "510", "511"]),
        (["0", "1", "2"], ["1700000000000", "1700000000033", "1700000000067"]),
        (["12-00-59_966", "12-01-00_000", "12-01-00_033"], ["a", "b", "c"]),
    ],
)
def test_names_that_do_not_match_pair_in_order_only_if_the_counts_agree(depth, ir, capsys):
    assert pairs(*({name: n for n, name in enumerate(names)} for names in (depth, ir))) == [(n, n, n) for n in range(3)]
    assert "paired in order" in capsys.readouterr().err
    Path(f"ir/{ir[1]}.png").unlink()
    with pytest.raises(InputError, match=r"names do not match: depth has 3 files.*ir has 2"):
        list(moments({"depth": "depth", "ir": "ir"}))


def test_frames_that_never_coincide_are_refused():
    with pytest.raises(InputError, match="close enough in time"):
        pairs({"1700000000.0": 1, "1700000001.0": 1}, {"1700000000.5": 1, "1700000001.5": 1})


def test_a_folder_meets_a_video_by_time():
    found = moments({"depth": folder("depth", {10: 0, 11: 3, 14: 12}), "rgb": film("a.mkv", range(20))}, folder_rate=10)
    assert [(frames["depth"][0, 0], tick_of(frames["rgb"])) for _, frames in found] == [(0, 0), (3, 3), (12, 12)]
