"""A stored file that came with a request or a review."""

from remit.domain.frozen import Frozen


class Attachment(Frozen):
    name: str
    media_type: str
    blob: str

    @property
    def is_image(self) -> bool:
        return self.media_type.startswith("image/")
