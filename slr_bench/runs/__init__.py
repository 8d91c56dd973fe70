"""One run: its identity and plan, fitting and scoring it, and runs made from others."""
