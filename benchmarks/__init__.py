"""Measures earmark beside its peers, and fits its constants. Run the modules from the repository's root."""
