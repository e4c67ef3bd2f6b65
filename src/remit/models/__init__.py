"""Model clients. Importing this package loads no model library: each loads when it is first needed."""

from remit.models.errors import ContextTooLong, ModelRefused, ModelUnavailable
from remit.models.model import Model
from remit.models.roles import Models

__all__ = ["ContextTooLong", "Model", "ModelRefused", "ModelUnavailable", "Models"]
