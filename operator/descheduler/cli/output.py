"""Where a command's result goes. A failure to write it is one line, like any other error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO

from descheduler.errors import UserError


@contextmanager
def writing(path: Path | None) -> Iterator[BinaryIO]:
    """A file, or standard output for None and `-`."""
    named = None if str(path) == "-" else path
    try:
        with named.open("wb") if named else nullcontext(sys.stdout.buffer) as file:
            yield file
            file.flush()
    except BrokenPipeError:
        raise  # the reader, such as head, has had enough; Typer ends quietly
    except OSError as error:
        raise UserError(f"cannot write {named or 'the output'}: {error.strerror}") from None
