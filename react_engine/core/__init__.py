"""The pure core: no I/O, no clock, and no import from the rest of the package but its errors."""
