"""Sentiment towards names and topics, within each context."""
