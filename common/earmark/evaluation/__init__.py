"""Scoring transcripts, and building lists to test with."""
