"""The course: opening a copy of it, and marking its exercises."""

from layoutlab.course.marking import Feedback, check_answer

__all__ = ["Feedback", "check_answer"]
