"""Shows that the test support measures what it says, and that its checks can fail."""
