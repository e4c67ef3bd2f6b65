from pathlib import Path

from babel.messages.extract import extract_from_file
from babel.messages.pofile import read_po

import remit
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
