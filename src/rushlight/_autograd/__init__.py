"""The backward graph, its engine and view tracking. It knows no particular operator."""
