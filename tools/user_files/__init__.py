"""The one way to read and write a user's file, and the record of what was seen of it and done to it."""
