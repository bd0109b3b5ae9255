"""Plans one ReAct step for a small model from small decisions: route, fill arguments, answer. No I/O."""
