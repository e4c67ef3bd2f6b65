"""Verifies that a webhook request came from Feishu.

Its age is not checked: Feishu retries for about seven hours, and a replay has the key of a stored trigger.
"""

import base64
import hashlib
import hmac
from collections.abc import Mapping
from contextlib import suppress

from remit.channels.channel import BadSignature, HookClosed, Malformed, secret
from remit.channels.chats.feishu.events import read_envelope
from remit.channels.chats.feishu.payloads import Envelope
from remit.channels.chats.feishu.settings import Feishu
from remit.domain.wording import to_install

CHALLENGE = "url_verification"
_MAX_CHALLENGE_BYTES = 4096
_BLOCK_BYTES = 16


def encrypt_key(table: Feishu) -> str:
    if key := secret(table.encrypt_key_env):
        return key
    raise HookClosed(
        f"Feishu's webhook is closed.\nSet {table.encrypt_key_env} to the app's Encrypt Key, "
        "or use `long_connection = true`."
    )


def verify_webhook(table: Feishu, headers: Mapping[str, str], body: bytes) -> Envelope:
    key, token = encrypt_key(table), secret(table.verification_token_env)
    if _is_signed(key, headers, body):
        envelope = read_envelope(body)
        if envelope.encrypt:
            envelope = _decrypt(key, envelope.encrypt)
        right_token = token is None or _equal(token, envelope.header.token or envelope.token)
        if right_token and envelope.header.app_id in ("", table.app_id):
            return envelope
    elif token and len(body) <= _MAX_CHALLENGE_BYTES:
        # Only the challenge comes unsigned. All failures look alike, or this would be a padding oracle.
        with suppress(Malformed):
            envelope = _decrypt(key, read_envelope(body).encrypt)
            if envelope.type == CHALLENGE and _equal(token, envelope.token):
                return envelope
    raise BadSignature(
        "the signature, the verification token or the app is wrong.\n"
        f"Check {table.encrypt_key_env}, {table.verification_token_env} and `feishu.app_id` against the app's console."
    )


def _is_signed(key: str, headers: Mapping[str, str], body: bytes) -> bool:
    prefix = headers.get("x-lark-request-timestamp", "") + headers.get("x-lark-request-nonce", "") + key
    return _equal(
        hashlib.sha256(prefix.encode(errors="replace") + body).hexdigest(), headers.get("x-lark-signature", "")
    )


def _equal(expected: str, given: str) -> bool:
    return hmac.compare_digest(expected.encode(errors="replace"), given.encode(errors="replace"))


def _decrypt(key: str, encoded: str) -> Envelope:
    try:
        from cryptography.hazmat.primitives import ciphers, padding
    except ImportError:
        raise HookClosed(f"Feishu's webhook needs Remit's feishu extra.\n{to_install('feishu')}") from None
    try:
        data = base64.b64decode(encoded)
        aes = ciphers.algorithms.AES(hashlib.sha256(key.encode()).digest())
        decryptor = ciphers.Cipher(aes, ciphers.modes.CBC(data[:_BLOCK_BYTES])).decryptor()
        unpadder = padding.PKCS7(_BLOCK_BYTES * 8).unpadder()
        plain = unpadder.update(decryptor.update(data[_BLOCK_BYTES:]) + decryptor.finalize()) + unpadder.finalize()
    except ValueError:
        raise Malformed("the event cannot be decrypted.\nEncrypt it with the app's Encrypt Key.") from None
    return read_envelope(plain)
