"""The flags, checks and messages that several commands use."""
