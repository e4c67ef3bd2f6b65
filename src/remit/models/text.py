"""Makes text from a model or a server safe to store, send and show."""


def well_formed(text: str) -> str:
    """Joins surrogate pairs that a stream split, and replaces lone ones, which UTF-8 cannot hold."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def one_line(text: str, limit: int = 400) -> str:
    """Returns the text as one short line without terminal escapes."""
    printable = "".join(character if character.isprintable() else " " for character in text[: limit * 4])
    line = " ".join(printable.split()).removesuffix(".")
    return line if len(line) <= limit else f"{line[:limit]}…"
