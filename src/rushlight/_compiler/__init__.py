"""Traces functions into graphs, and plans what their backward passes save."""
