"""`earmark serve`: OpenAI's transcription API, with a list for each request."""
