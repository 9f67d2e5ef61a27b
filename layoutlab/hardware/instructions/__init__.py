"""Matrix instructions of NVIDIA and AMD, each operand as a Layout that a rule generates."""

from layoutlab.hardware.instructions.lookup import instruction, instructions
from layoutlab.hardware.instructions.model import Instruction

__all__ = ["Instruction", "instruction", "instructions"]
