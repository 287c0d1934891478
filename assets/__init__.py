"""The asset graph, one module for each group."""
