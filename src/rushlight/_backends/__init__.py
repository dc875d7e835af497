"""Plans calls from their layouts, and launches them on the CPU, the meta device or a plugged-in one."""
