"""The commands: each checks its arguments cheaply, and only then imports its job."""
