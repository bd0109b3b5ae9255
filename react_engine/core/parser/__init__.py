"""Parsers and formatters of model output. The `syntax` key of a protocol file selects the parser."""
