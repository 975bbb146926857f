"""The release. The package's metadata takes it from here, and is too slow to ask in every host program."""

VERSION = "0.1.0"
