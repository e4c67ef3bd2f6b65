"""A GitHub App: its key, and the endpoints that give it tokens."""

import time

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from harness.github.rest import Answer, refusal

APP_ID = 4711


class FakeApp:
    def __init__(self, github):
        self._github, self._key = github, rsa.generate_private_key(65537, 2048)
        form = (serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL)
        self.pem = self._key.private_bytes(*form, serialization.NoEncryption()).decode()
        self.installations = [{"id": 9, "account": {"login": "Acme"}}]
        self.issued = 0
        github.app, github.account, github.tokens = self, "remit-bot[bot]", set()

    def answer(self, method, path, authorization):
        try:
            token = authorization.removeprefix("Bearer ")
            claim = jwt.decode(token, self._key.public_key(), ["RS256"], issuer=str(APP_ID))
        except jwt.PyJWTError:
            return refusal(401, "A JSON web token could not be decoded")
        if claim["exp"] > time.time() + 600:
            return refusal(401, "'Expiration time' claim ('exp') is too far in the future")
        if (method, path) == ("GET", "/app/installations"):
            return Answer(200, self.installations)
        if (method, path) != ("POST", "/app/installations/9/access_tokens"):
            return refusal(404, "Not Found")
        self.issued += 1
        self._github.tokens.add(token := f"ghs_NotARealToken{self.issued}")
        return Answer(201, {"token": token})
