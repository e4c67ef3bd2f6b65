"""The account under which Vertex AI is called."""

import os
from typing import NamedTuple

import google.auth
from google.auth.credentials import Credentials
from google.auth.exceptions import GoogleAuthError
from google.oauth2.credentials import Credentials as Token

from remit.models.endpoints import Endpoint
from remit.models.errors import ModelRefused
from remit.models.providers.base import NO_KEY

HEADERS = ("authorization", "x-goog-user-project")


class Account(NamedTuple):
    credentials: Credentials
    project: str
    region: str


def account_for(endpoint: Endpoint) -> Account:
    """A key in the settings is an access token. Without one, the application default credentials serve."""
    try:
        credentials, own_project = (
            (Token(NO_KEY), None)  # type: ignore[no-untyped-call]
            if endpoint.key
            else google.auth.default(scopes=["https://www.googleapis.com/auth/cloud-platform"])
        )
    except GoogleAuthError:
        raise ModelRefused(
            f"{endpoint.ref} needs Google Cloud credentials, and none could be loaded.\n"
            "Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS."
        ) from None
    project = endpoint.entry.project or _first("GOOGLE_CLOUD_PROJECT", "ANTHROPIC_VERTEX_PROJECT_ID") or own_project
    if not project:
        raise ModelRefused(
            f"{endpoint.ref} needs a project.\nSet GOOGLE_CLOUD_PROJECT, or providers.{endpoint.provider}.project."
        )
    region = endpoint.entry.region or _first("GOOGLE_CLOUD_LOCATION", "CLOUD_ML_REGION") or "global"
    return Account(credentials, project, region)


def _first(*variables: str) -> str | None:
    return next(filter(None, map(os.environ.get, variables)), None)
