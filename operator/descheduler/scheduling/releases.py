"""What differs between the releases of kube-scheduler."""

import re

Version = tuple[int, int]  # major and minor


def parse_version(text: str) -> Version | None:
    """From text such as 1.34 or v1.34.3-eks-473151a."""
    found = re.match(r"v?([1-9])\.([0-9]{1,3})(?![0-9])", text)
    return (int(found[1]), int(found[2])) if found else None


def version_text(version: Version) -> str:
    return f"{version[0]}.{version[1]}"
