"""An OpenAI-compatible server as the system under test."""
