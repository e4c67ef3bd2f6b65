from pathlib import Path

from babel.messages.extract import extract_from_file
from babel.messages.pofile import read_po

import remit
from harness.host_messages import untranslated
from remit.display.host_text import FIELD, SLOT, catalogue, host_text
from remit.display.translation import translator_for

SOURCE = Path(remit.__file__).parent


def messages_in_source():
    modules = [file for file in SOURCE.rglob("*.py") if "remit.display" in file.read_text("utf-8")]
    for method, files in (("python", modules), ("jinja2.ext:babel_extract", SOURCE.glob("web/templates/**/*.html"))):
        for file in files:
            yield from (message for _, message, *_ in extract_from_file(method, file, options={"silent": "false"}))


def singular(message):
    return message if isinstance(message, str) else message[0]


def test_catalogue_translates_every_message_and_no_other():
    with (SOURCE / "display/locales/zh.po").open("rb") as file:
        catalogue = read_po(file)

    translated = {singular(message.id) for message in catalogue if message.id and singular(message.string)}

    assert translated == set(map(singular, messages_in_source()))
    assert list(catalogue.check()) == []


def test_reply_is_in_the_language_of_the_request():
    assert translator_for("修复 shop/cart.py 的总价")("%(id)s needs your answer.", id="T-1") == "T-1 需要你的答复。"
    assert translator_for("Rename the label 茶 in the cart")("Yes grants: %(what)s", what="50%") == "Yes grants: 50%"


def test_every_message_that_the_host_can_put_on_a_page_is_translated():
    assert untranslated() == {}


def test_each_wording_uses_only_the_slots_of_its_message():
    for language in ("en", "zh"):
        for message, wording in (item for section in catalogue(language).values() for item in section.items()):
            fields = FIELD.findall(wording)
            assert max((int(field or at) for at, field in enumerate(fields)), default=-1) < len(SLOT.findall(message))


def test_only_the_hosts_own_words_are_translated():
    chinese = host_text("zh")

    assert (
        chinese("pytest -q: 1 failed, 3 passed, on a clean checkout")
        == "pytest -q：1 个失败，3 个通过（在干净的检出上）"
    )
    assert chinese("make: passed, on a clean checkout; in a batch of 3: 5 passed").endswith("合批检查：5 个通过")
    assert chinese("the Manager found gaps: nothing was changed") == "管理者发现了缺口：nothing was changed"
    assert chinese("Anyone's words: stay, as they are.\n  2 passed") == "Anyone's words: stay, as they are.\n  2 passed"


def test_page_gives_the_hosts_first_word_a_capital_and_never_a_path():
    english = host_text("en")

    assert english("the request is empty.", capital=True) == "The request is empty."
    assert english("shop/cart is not a folder.", capital=True) == "shop/cart is not a folder."
