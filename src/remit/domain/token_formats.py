"""The formats of services' tokens: those of detect-secrets, and newer ones that it lacks.

Importing detect-secrets takes 0.15 s, and some of its patterns take quadratic time. So a format's prefix finds the
candidates, and the scanner's patterns see only those. Its settings, allow-lists and verification are never used.
"""

import base64
import json
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import NamedTuple

_LONGEST = 400


class Format(NamedTuple):
    name: str
    marks: tuple[str, ...]
    """Text that every token of this format holds."""
    shape: str
    confirms: Callable[[str], object] = bool

    def find(self, text: str) -> Iterator[re.Match[str]]:
        return (found for found in _compiled(self.shape).finditer(text) if self.confirms(found[0]))


def _prefixed(name: str, prefixes: str, rest: str, confirms: Callable[[str], object] = bool) -> Format:
    marks = tuple(prefixes.split())
    return Format(name, marks, f"(?:{'|'.join(map(re.escape, marks))})(?P<value>{rest})", confirms)


def _scanner(detector: str) -> Callable[[str], bool]:
    def confirms(candidate: str) -> bool:
        module, _, name = detector.partition(".")
        patterns = getattr(import_module(f"detect_secrets.plugins.{module}"), name).denylist
        return any(pattern.match(candidate[:_LONGEST]) for pattern in patterns)

    return confirms


def _grants_access(token: str) -> bool:
    """A JSON Web Token that has expired or names nobody is a test vector."""
    with suppress(ValueError, TypeError, AttributeError, RecursionError):
        claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
        is_example = claims.get("sub") == "1234567890" or claims.get("role") == "anon" or "example" in str(claims)
        names_someone = not {"sub", "iss", "role", "scope", "scopes"}.isdisjoint(claims)
        return names_someone and not is_example and claims.get("exp", float("inf")) > time.time()
    return False


def _encodes_private_key(text: str) -> bool:
    return b"PRIVATE KEY" in base64.b64decode(text[:48])


@cache
def _compiled(shape: str) -> re.Pattern[str]:
    return re.compile(f"(?<![A-Za-z0-9]){shape}")


_WORD = r"[\w-]{20,}"

FORMATS = (
    _prefixed("an Artifactory key", "AKCp", r"\w{60,}", _scanner("artifactory.ArtifactoryDetector")),
    _prefixed("an AWS access key", "AKIA ASIA ABIA ACCA", r"[0-9A-Z]{16}\b", _scanner("aws.AWSKeyDetector")),
    _prefixed(
        "an Azure storage key", "AccountKey=", r"[\w+/=]{88}", _scanner("azure_storage_key.AzureStorageKeyDetector")
    ),
    _prefixed("a GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", r"\w{36,}", _scanner("github_token.GitHubTokenDetector")),
    _prefixed(
        "a GitLab token",
        "glpat- gldt- glft- glsoat- glrt- glcbt- glimt- glptt- glagent- gloas- GR1348941",
        _WORD + r"(?:\.\w{2}\.\w{9})?",
        _scanner("gitlab_token.GitLabTokenDetector"),
    ),
    _prefixed("a PyPI token", "pypi-AgE", _WORD, _scanner("pypi_token.PypiTokenDetector")),
    _prefixed("a SendGrid key", "SG.", r"[\w-]{22}\.[\w-]{43}", _scanner("sendgrid.SendGridDetector")),
    _prefixed("a Slack token", "xoxa- xoxb- xoxo- xoxp- xoxr- xoxs-", _WORD, _scanner("slack.SlackDetector")),
    _prefixed("a Slack webhook", "https://hooks.slack.com/services/", r"[\w/]{20,}", _scanner("slack.SlackDetector")),
    _prefixed("a Square secret", "sq0csp-", _WORD, _scanner("square_oauth.SquareOAuthDetector")),
    _prefixed("a Stripe key", "sk_live_ rk_live_", r"\w{24,}", _scanner("stripe.StripeDetector")),
    _prefixed("a Twilio key", "SK", r"[0-9a-f]{32}\b", _scanner("twilio.TwilioKeyDetector")),
    Format(
        "a Discord token",
        (".G", ".X", ".Y"),
        r"(?P<value>[MNO][A-Za-z0-9]{23,25}\.[GXY][\w-]{5}\.[\w-]{27,})",
        _scanner("discord.DiscordBotTokenDetector"),
    ),
    Format("a Mailchimp key", ("-us",), r"(?P<value>[0-9a-f]{32})-us\d+\b", _scanner("mailchimp.MailchimpDetector")),
    Format(
        "a Telegram token",
        (":AA",),
        r"\d{8,10}:(?P<value>AA[\w-]{33})",
        _scanner("telegram_token.TelegramBotTokenDetector"),
    ),
    # The scanner lacks these, or knows only an older form.
    _prefixed("an Anthropic key", "sk-ant-", r"[\w-]{32,}"),
    _prefixed("an OpenAI key", "sk-proj- sk-svcacct- sk-admin-", r"[\w-]{32,}"),
    _prefixed("an OpenRouter key", "sk-or-v1-", r"\w{32,}"),
    _prefixed("a model provider's key", "sk- gsk_ xai- pplx- r8_", r"[A-Za-z0-9]{32,}"),
    _prefixed("a Hugging Face token", "hf_", r"[A-Za-z0-9]{34,40}\b"),
    _prefixed("a Google key", "AIza", r"[\w-]{35}(?![\w+/-])"),
    _prefixed("a Google client secret", "GOCSPX-", _WORD),
    _prefixed("a GitHub token", "github_pat_", r"\w{50,}"),
    _prefixed("an npm token", "npm_", r"[A-Za-z0-9]{36}\b"),
    _prefixed("a RubyGems key", "rubygems_", r"[0-9a-f]{48}"),
    _prefixed("a Docker token", "dckr_pat_", _WORD),
    _prefixed("an Atlassian token", "ATATT3", r"[\w=-]{100,}"),
    _prefixed("a Slack token", "xapp-1-", _WORD),
    _prefixed("a webhook secret", "whsec_", r"[A-Za-z0-9+/]{32,}"),
    _prefixed("an age key", "AGE-SECRET-KEY-1", r"[0-9A-Z]{58}"),
    _prefixed("a private key", "LS0tLS1CRUdJTi", r"[A-Za-z0-9+/]{100,}=*", _encodes_private_key),
    # Without the look-behind, each `eyJ` in one long word would be followed to the word's end.
    Format(
        "a JSON Web Token",
        (".eyJ",),
        r"(?<![\w-][_-])eyJ[\w-]++\.eyJ[\w-]++\.(?P<value>[\w-]{40,})",
        _grants_access,
    ),
)
