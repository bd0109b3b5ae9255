"""JSON Schema normalization, coercion and validation."""
