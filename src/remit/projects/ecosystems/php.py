"""PHP and Composer."""

from remit.projects.ecosystems.base import Ecosystem
from remit.projects.manifests import json_keys, whole


class Php(Ecosystem):
    manifests = {
        "composer.json": json_keys("require require-dev repositories replace scripts.post-install-cmd"),
        "composer.lock": whole,
    }
