"""One mechanism for each chapter, driven by hand, and drawn from the real objects inside it."""
