"""The custom syntax of each known operation. Importing a dialect's file enters it in `FORMS`."""

from layoutlab.ir.syntax import affine, control, core_dialects, executed, triton, tts
from layoutlab.ir.syntax.forms import FORMS

__all__ = ["FORMS", "affine", "control", "core_dialects", "executed", "triton", "tts"]
