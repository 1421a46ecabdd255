"""Making the sentence encoder."""
