"""One file for each wire API, named after it, that defines `ADAPTER`. Only the file in use is imported."""

# For an SDK that is an extra, its module and the extra. This is checked before the API's file can be imported.
OPTIONAL_SDKS = {
    "google": ("google.genai", "google"),
    "vertex": ("google.genai", "google"),
    "bedrock": ("boto3", "bedrock"),
}

# Their SDKs find the address and the credentials as the cloud's own tools do.
CLOUD_APIS = ("bedrock", "vertex")


def module_for(api: str, model: str) -> str:
    """Vertex serves Anthropic's models in Anthropic's format, and its own in Gemini's."""
    name = "vertex_anthropic" if api == "vertex" and model.startswith("claude") else api.replace("-", "_")
    return f"{__name__}.{name}"
