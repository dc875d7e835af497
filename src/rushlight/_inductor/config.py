"""A place for the settings of a compiler, which nothing reads here."""
