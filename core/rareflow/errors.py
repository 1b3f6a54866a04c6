"""The errors that Rareflow expects to raise."""


class RareflowError(Exception):
    """A failure whose message, one line, names the cause in the user's terms."""


class CaptureError(RareflowError):
    """A file cannot be read as a capture."""


class TableError(RareflowError):
    """A file cannot be read as a flow table."""


class Cancelled(RareflowError):
    """The user stopped the work."""

    def __init__(self) -> None:
        super().__init__("Cancelled.")
