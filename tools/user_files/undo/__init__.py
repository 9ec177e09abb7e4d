"""Undo and redo of what a prompt did to files. `tools.user_files.checkpoints` is the way in.

    watch       what commands changed, found by comparing the working folders with a snapshot
    snapshot    a folder's files as they were before a command
    listing     a folder's names and stamps, less those that `ignores` and `repository` rule out
    plan        the steps that take changes back, and what stands in their way
    restore     taking those steps, whole or not at all
    index       the stored record of each prompt's changes
    states      what is at a path, and the copies of files' contents

Git is never run, so nothing in a project's configuration can start a program or alter a byte.
"""
