"""Reading a recorded graph into boxes, each with its name, formula, value, gradient and alarm."""
