"""The kinds of CPU kernel. Each plans a call once for its layouts, and after that only launches it."""
