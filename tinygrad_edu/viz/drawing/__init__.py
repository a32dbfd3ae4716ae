"""Drawing: choosing what fits on a page, and laying it out with Graphviz."""
