"""How `auto` does on the real traces, beside its peers."""
