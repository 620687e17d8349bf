"""Accounts, and the ways in which a person shows who they are."""
