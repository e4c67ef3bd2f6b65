"""Made-up secrets that look real. They are built at run time, so that no scanner finds one in this repository."""

import base64
import json
import random
import string
import textwrap

ALPHANUMERIC = string.ascii_letters + string.digits
HEX = "0123456789abcdef"


def noise(length, seed=0, alphabet=ALPHANUMERIC):
    return "".join(random.Random(f"{length} {seed}").choices(alphabet, k=length))


def github_token(seed=0):
    return "ghp_" + noise(36, seed)


def key_lines(seed=0, size=1190, width=64):
    return textwrap.wrap(base64.b64encode(random.Random(seed).randbytes(size)).decode(), width)


def pem(lines, label="RSA PRIVATE KEY"):
    return "\n".join([f"-----BEGIN {label}-----", *lines, f"-----END {label}-----", ""])


def jwt(**claims):
    parts = (base64.urlsafe_b64encode(json.dumps(part).encode()).decode() for part in ({"alg": "HS256"}, claims))
    return ".".join([*(part.rstrip("=") for part in parts), noise(43)])
