"""The failures that a user can act on."""


class UserError(ValueError):
    """Bad input or a fault of the machine. The command line prints it without a traceback."""


class Stopped(BaseException):
    """SIGTERM or Ctrl-C ended the work early. Like KeyboardInterrupt, it is no `Exception`."""
