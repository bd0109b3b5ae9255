"""Models: an OpenAI-compatible endpoint, an in-process one, and a scripted one for tests."""
