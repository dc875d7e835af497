"""Forward-mode differentiation: where tangents are kept, and how they pass an operator."""
