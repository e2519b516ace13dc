"""``python -m ergode.cli``, for where the ``ergode`` script is not on the path."""

from ergode.cli import main

main()
