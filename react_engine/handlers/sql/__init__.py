"""The `sql` handler."""
