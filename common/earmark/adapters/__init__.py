"""The papers' trained modules and losses, the sampling of their lists, and their files. None knows a toolkit."""
