"""Installs one conda-forge package: `python -m descheduler.sandbox.fetch NAME VERSION PREFIX`.

It is a process of its own because rattler's threads panic if Python exits under them, as on Ctrl-C.
"""

import asyncio
import os
import platform
import sys
from pathlib import Path

import rattler
from rattler.exceptions import GatewayError, InstallerError, SolverError


async def fetch(package: str, version: str, prefix: Path) -> str:
    """What went wrong, or an empty string."""
    downloads = prefix.parent / "downloads"
    try:
        records = await rattler.solve(
            ["conda-forge"],
            [f"{package} =={version}"],
            gateway=rattler.Gateway(cache_dir=downloads / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=downloads, show_progress=False)
    except SolverError:
        return f"it has no build of {version} for this machine ({platform.machine()})"
    except (GatewayError, InstallerError) as error:
        return " ".join(str(error).split())
    return ""


if __name__ == "__main__":
    problem = asyncio.run(fetch(sys.argv[1], sys.argv[2], Path(sys.argv[3])))
    print(problem, file=sys.stderr, flush=True)
    os._exit(1 if problem else 0)
