"""Whether a file may be read or changed."""
