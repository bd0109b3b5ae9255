"""Reads agents, actions and protocols from the files that users edit."""
