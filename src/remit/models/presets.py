"""The providers that need no entry in the settings. A new one is one line of `PRESETS`."""

from dataclasses import dataclass

from remit.settings.user import Api


@dataclass(frozen=True)
class Preset:
    api: Api
    base_url: str = ""
    """Empty where it depends on the account."""
    key_variables: tuple[str, ...] = ()
    model: str | None = None
    """The default model, used when the settings name none and this is the first provider with a key."""
    url_variable: str | None = None
    """The variable that overrides `base_url`, if it is not NAME_BASE_URL."""
    path: str = ""
    """Added to an address that is only a host."""
    takes_images: bool = True
    priced: bool = True


PRESETS = {
    "anthropic": Preset(
        "anthropic", "https://api.anthropic.com", ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"), "claude-sonnet-5-5"
    ),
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
    "openrouter": Preset(
        "openrouter", "https://openrouter.ai/api/v1", ("OPENROUTER_API_KEY",), "anthropic/claude-sonnet-5.5"
    ),
    "azure": Preset(
        "openai-responses",
        key_variables=("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"),
        url_variable="AZURE_OPENAI_ENDPOINT",
        path="/openai/v1",
    ),
    "bedrock": Preset("bedrock", key_variables=("AWS_BEARER_TOKEN_BEDROCK",)),
    "vertex": Preset("vertex"),
    "ollama": Preset("openai-chat", "http://localhost:11434/v1", path="/v1", priced=False),
}
