"""The custom syntax of each known operation. Importing a dialect's file enters it in `FORMS`."""

from layoutlab.ir.syntax import control, core_dialects, triton, tts
from layoutlab.ir.syntax.forms import FORMS

__all__ = ["FORMS", "control", "core_dialects", "triton", "tts"]
