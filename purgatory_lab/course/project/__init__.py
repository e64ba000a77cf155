"""The learner's package as a project of its own: `template/` has all that goes around it."""
