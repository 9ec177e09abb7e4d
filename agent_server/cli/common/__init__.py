"""The options and printing that subcommands share."""
