"""A learner's folder: its files, their history, and the verdict on each answer."""

from purgatory_lab.course.workspace.folder import Workspace

__all__ = ["Workspace"]
