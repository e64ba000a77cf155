"""One module to a chapter: its exercises, in order, each with its brief, hints and check."""
