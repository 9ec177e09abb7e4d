import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from protocol.framing import (
    MAX_FRAME_BYTES,
    MAX_VALUES,
    FrameError,
    LineSplitter,
    Oversized,
    decode_json,
    encode_frame,
)

values = st.recursive(
    st.none() | st.booleans() | st.integers(-(10**9), 10**9) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=10,
)


@given(st.lists(st.sampled_from([b"a", b"bc", b"\n", b"\r\n", b"x" * 9]), max_size=30), st.integers(1, 20))
def test_lines_do_not_depend_on_how_the_bytes_arrive(pieces, size):
    data, splitter = b"".join(pieces), LineSplitter(limit=12)
    chunks = [data[at : at + size] for at in range(0, len(data), size)]
    lines = [line for chunk in (*chunks, b"") for line in splitter.feed(chunk)]
    expected = [None if len(line) > 12 else line.strip() for line in data.split(b"\n") if line.strip()]
    assert [None if isinstance(line, Oversized) else line for line in lines] == expected


@given(values)
def test_a_frame_is_one_line_to_any_reader_and_decodes_to_itself(value):
    frame = encode_frame(value)
    assert len(frame.decode().splitlines()) == 1
    assert decode_json(frame) == json.loads(frame) == value


@given(st.binary() | st.lists(st.sampled_from([*b'"[]{}:,\\', *b"ud8c0"])).map(bytes))
def test_any_bytes_decode_or_raise_a_frame_error(data):
    with suppress(FrameError):
        assert json.dumps(decode_json(data), ensure_ascii=False).encode()


def test_only_lone_surrogates_are_replaced():
    assert decode_json(rb'"\ud83d \ud83d\ude00 \\ud83d \uDE00"') == "\ufffd 😀 \\ud83d \ufffd"


def test_an_oversized_frame_is_cut_and_keeps_its_shape():
    image = {"type": "image", "source": {"data": "x" * 2_000_000}}
    frame = encode_frame(
        {"type": "user", "text": "\x01" * 900_000, "content": [image], "many": ["ab"] * 900_000}
    )
    cut = json.loads(frame)
    assert len(frame) <= MAX_FRAME_BYTES + 1
    assert cut["type"] == "user"
    assert cut["text"].endswith("cut to fit the frame]")
    assert cut["content"][0]["type"] == "text"


def test_punctuation_inside_strings_does_not_count_as_values():
    value = {"a\\": "\\", "text": '",[{\\' * MAX_VALUES}
    assert decode_json(json.dumps(value).encode()) == value
    with pytest.raises(FrameError, match="values"):
        decode_json(json.dumps(["\\"] * (MAX_VALUES + 1)).encode())
