import io
from pathlib import Path

import pytest

from remit.domain.errors import RemitError
from remit.settings.text import MAX_TASK_BYTES, check_task, decode, read_task

TASK = "修复购物车的总价。\r\nOnly touch src.\n"


@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_byte_order_mark_names_the_encoding_and_is_dropped(codec):
    assert decode(f"\ufeff{TASK}".encode(codec), "task.md") == TASK


@pytest.mark.parametrize("codec", ["utf-8", "gb18030"])
@pytest.mark.parametrize("text", [TASK, "修复bug", "把timeout改成60秒", "# 配置\nsteps = 3", "请修复这个问题 😀"])
def test_chinese_needs_no_mark(text, codec):
    assert decode(text.encode(codec), "task.md") == text


CODE = "def total(cart):\n    return sum(item.price for item in cart)\n" * 400
SURROUNDINGS = ["{}", 'deny = ["{}"]\n', "# {}\r\nx = 1", "# {}\n" + CODE, CODE + "# {}\n"]
SAMPLES = {
    "gbk": ["文档", "中", "我的设置", "你好，世界！", "这个——不对"],
    "cp1252": ["Fix the café", "don’t", "für", "São Paulo", "élève", "Die Größe ändern – bitte", "Total: 5 €"],
    "utf-8": ["é", "я", "测试", "INFORMAÇÃO", "±5 µs", "✓ ok", "😀", "─────┬───", "\x1b[31m红\x1b[0m"],
}


@pytest.mark.parametrize(("codec", "sample"), [(codec, sample) for codec in SAMPLES for sample in SAMPLES[codec]])
def test_a_few_characters_are_enough_to_find_the_encoding(codec, sample):
    for surrounding in SURROUNDINGS:
        text = surrounding.format(sample)
        assert decode(text.encode(codec), "task.md") == text


def test_task_saved_as_windows_1252_is_read(tmp_path):
    task = "Fix the cart’s total: “Größe” shows 5 € too much."
    (tmp_path / "task.md").write_bytes(task.encode("cp1252"))

    assert read_task(tmp_path / "task.md") == task


def test_utf_8_with_a_stray_byte_is_not_read_as_another_encoding():
    with pytest.raises(RemitError, match=r"remit.toml, line 2: the byte 0xE9 .*\nSave the file as UTF-8"):
        decode('deny = ["文档"]\n'.encode() + b"# caf\xe9\n", "remit.toml")


@pytest.mark.parametrize(
    ("text", "codec"),
    [("Исправьте сумму в корзине", "cp1251"), ("合計を修正してください", "shift_jis"), ("請修正購物車的總價", "big5")],
)
def test_text_in_another_encoding_is_refused(text, codec):
    with pytest.raises(RemitError, match=r"task.md, line 2: .*\nSave the file as UTF-8"):
        decode(f"1.\n{text}".encode(codec), "task.md")


@pytest.mark.parametrize("data", [b"\x89PNG\0\0\xff", "Fix it".encode("utf-16-le")])
def test_binary_is_refused(data):
    with pytest.raises(RemitError, match=r"task.md, line 1: .*binary"):
        decode(data, "task.md")


def test_utf_16_that_was_cut_short_is_refused():
    with pytest.raises(RemitError, match="cut short"):
        decode((TASK + "x").encode("utf-16")[:-1], "task.md")


def test_task_file_may_fill_the_limit_but_not_pass_it(tmp_path):
    task = tmp_path / "task.md"
    task.write_bytes(b"x" * MAX_TASK_BYTES)
    assert len(read_task(task)) == MAX_TASK_BYTES

    task.write_bytes(b"x" * (MAX_TASK_BYTES + 1))
    with pytest.raises(RemitError, match="over 1 MB"):
        read_task(task)


def test_dash_reads_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(TASK.encode("utf-8-sig"))))

    assert read_task(Path("-")) == TASK


def test_endless_input_is_not_read_to_its_end(monkeypatch):
    piped = io.BytesIO(b"y\n" * MAX_TASK_BYTES)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(piped))

    with pytest.raises(RemitError, match="standard input is over 1 MB"):
        read_task(Path("-"))
    assert piped.tell() == MAX_TASK_BYTES + 1


@pytest.mark.parametrize(("name", "cause"), [("gone", "No such file"), (".", "is a folder"), ("blank", "empty")])
def test_unusable_task_file_is_named(tmp_path, name, cause):
    (tmp_path / "blank").write_bytes(b"\xef\xbb\xbf\r\n")

    with pytest.raises(RemitError, match=cause) as error:
        read_task(tmp_path / name)
    assert str(tmp_path) in str(error.value)


def test_task_is_kept_word_for_word():
    assert check_task(f"  {TASK}\n") == f"  {TASK}\n"


@pytest.mark.parametrize(
    ("task", "cause"),
    [("", "empty"), (" \n\u3000\u200b", "empty"), ("a\0b", "NUL"), ("caf\udce9", "not UTF-8")],
)
def test_unusable_task_is_refused(task, cause):
    with pytest.raises(RemitError, match=cause):
        check_task(task)


def test_task_is_measured_in_bytes():
    with pytest.raises(RemitError, match="over 1 MB"):
        check_task("字" * (MAX_TASK_BYTES // 2))
