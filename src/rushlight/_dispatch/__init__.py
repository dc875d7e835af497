"""The operator table, and the generator that turns a call into one flat function."""
