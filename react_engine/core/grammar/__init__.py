"""GBNF grammars for constrained decoding. The strict parser accepts every string that a grammar generates."""
