"""The `earmark` command: one file for each of its commands."""
