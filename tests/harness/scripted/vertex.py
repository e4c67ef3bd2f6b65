"""Vertex AI, which serves two APIs under routes of its own."""

import re

from harness.scripted import anthropic, google
from harness.scripted.seen import require

_MODEL = r"/v1/projects/[\w-]+/locations/[\w-]+/publishers/{}/models/[^:/]+:"


def _admit(seen, route):
    require(re.fullmatch(route, seen.path), f"no such route: {seen.path}")
    require(seen.headers.get("Authorization", "").startswith("Bearer "), "the request has no access token")


class Gemini:
    BASE = ""
    seal, events, error_body, error_event = google.seal, google.events, google.error_body, google.error_event

    @staticmethod
    def read(seen):
        _admit(seen, _MODEL.format("google") + r"streamGenerateContent\?alt=sse")
        google.read_body(seen)


class Claude:
    BASE = ""
    seal, events, error_body, error_event = anthropic.seal, anthropic.events, google.error_body, anthropic.error_event

    @staticmethod
    def read(seen):
        _admit(seen, _MODEL.format("anthropic") + "streamRawPredict")
        require("anthropic_version" in seen.body, "anthropic_version: Field required")
        require("model" not in seen.body, "model: Extra inputs are not permitted")
        anthropic.read_body(seen)
