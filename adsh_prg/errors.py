"""The failures that a user can act on."""

__all__ = ["Occupied", "Stopped", "UserError"]


class UserError(ValueError):
    """Bad input or a fault of the machine. The command line prints it without a traceback."""


class Occupied(UserError):
    """The run folder belongs to a different run, or to one that is running. It is unharmed."""


class Stopped(BaseException):
    """SIGTERM or Ctrl-C ended the work early. Like KeyboardInterrupt, it is no `Exception`."""


def missing_package(error: ModuleNotFoundError) -> str:
    """Some readers and writers are imported only where a file needs them."""
    package = str(error.name).partition(".")[0].replace("_", "-")
    return f"this needs the package {package}, which is not installed"
