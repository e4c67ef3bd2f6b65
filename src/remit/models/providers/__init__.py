"""One file for each wire API, named after it, that defines `ADAPTER`. Only the file in use is imported."""

# For an SDK that is an extra of the API's name, its module. This is checked before the API's file can be imported.
OPTIONAL_SDKS = {"google": "google.genai"}
