"""Test runners: one file for each, and one table that lists them."""
