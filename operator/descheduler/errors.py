"""The one exception that reaches users as a message instead of a traceback."""


class UserError(Exception):
    """A failure that the user can act on. The message names the cause."""
