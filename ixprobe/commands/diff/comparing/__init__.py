"""Comparing two reports, one kind of thing a module."""
