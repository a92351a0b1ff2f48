"""Built-in chat models."""
