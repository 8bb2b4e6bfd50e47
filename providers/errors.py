"""The base of every error that is meant for the user's eyes."""


class SchemawrightError(Exception):
    """Something that the user can put right. The message names the cause and is shown as it is."""
