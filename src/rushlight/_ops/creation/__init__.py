"""Factories and random numbers."""
