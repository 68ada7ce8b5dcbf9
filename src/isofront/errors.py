"""The one error that users are meant to see."""


class InputError(ValueError):
    """The input cannot be used. The message names the cause and the remedy.

    The command line prints the message, and ends with status 2.

    Examples
    --------
    >>> import isofront
    >>> try:
    ...     isofront.load("missing.nii.gz")
    ... except isofront.InputError as error:
    ...     print(error)
    There is no file or folder ...missing.nii.gz... Check the path.
    """
