"""Build hook that omits the dependencies which cannot be installed on musl, as on Alpine Linux.

No environment marker distinguishes musl from glibc, so pyproject.toml cannot state this itself.
"""

from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging.tags import platform_tags


class DependencyHook(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        dependencies = list(self.config["dependencies"])
        if not any(tag.startswith("musllinux") for tag in platform_tags()):
            dependencies += self.config["dependencies-without-musl-wheel"]
        metadata["dependencies"] = dependencies
