"""The providers that need no entry in the settings. A new one is one line of `PRESETS`."""

from dataclasses import dataclass

from remit.settings.user import Api


@dataclass(frozen=True)
class Preset:
    api: Api
    base_url: str
    key_variables: tuple[str, ...] = ()
    model: str | None = None
    """The default model, used when the settings name none and this is the first provider with a key."""
    url_variable: str | None = None
    """The variable that overrides `base_url`, if it is not NAME_BASE_URL."""
    takes_images: bool = True
    priced: bool = True


PRESETS = {
    "anthropic": Preset("anthropic", "https://api.anthropic.com", ("ANTHROPIC_API_KEY",), "claude-sonnet-5-5"),
    "openai": Preset("openai-responses", "https://api.openai.com/v1", ("OPENAI_API_KEY",), "gpt-6.1-sol"),
    "google": Preset(
        "google",
        "https://generativelanguage.googleapis.com",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        "gemini-3.8-flash",
        url_variable="GOOGLE_GEMINI_BASE_URL",
    ),
    "deepseek": Preset(
        "openai-chat", "https://api.deepseek.com", ("DEEPSEEK_API_KEY",), "deepseek-v4-pro", takes_images=False
    ),
    "ollama": Preset("openai-chat", "http://localhost:11434/v1", priced=False),
}
