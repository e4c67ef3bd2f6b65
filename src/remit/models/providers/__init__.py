"""One module for each API, with `connect(endpoint, effort, transport)`. Only the one in use is imported."""

from pydantic_ai import ModelProfile, ModelSettings

from remit.settings.user import Effort

# By default pydantic-ai rewrites tool schemas, adds to the system prompt, and puts invisible characters
# into text like <|im_end|>. A model would copy those into its edits.
AS_WRITTEN = ModelProfile(
    json_schema_transformer=None,
    default_framing_announcement="never",
    may_tokenize_special_tokens_in_content=False,
)


def profile_for(effort: Effort | None, own: ModelProfile) -> ModelProfile:
    """What overrides pydantic-ai's knowledge of the model, with the API's `own` overrides."""
    # The user's word counts for a model that pydantic-ai does not know to reason.
    reasons = ModelProfile() if effort in (None, "none") else ModelProfile(supports_thinking=True)
    return AS_WRITTEN | reasons | own


def settings_for(effort: Effort | None, own: ModelSettings) -> ModelSettings:
    if effort is None:
        return own
    return own | ModelSettings(thinking=False if effort == "none" else effort)
