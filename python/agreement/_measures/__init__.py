"""The measures: their functions, their results and their messages."""
