"""What the APIs' streams have in common."""

import base64
import hashlib
import json


def server_event(data):
    return b"data: %b\n\n" % json.dumps(data).encode()


def named_event(kind, /, **fields):
    return f"event: {kind}\n".encode() + server_event({"type": kind, **fields})


def sign(reasoning):
    """A signature that reads the same in both base64 alphabets."""
    digest = hashlib.sha256(reasoning.encode(errors="surrogatepass")).hexdigest()
    return base64.b64encode(digest[:24].encode()).decode()
