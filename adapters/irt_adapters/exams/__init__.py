"""Exam files: fixed-width text, and wide or long CSV and Parquet tables."""

from irt_adapters.exams.exam import Exam, LineCounts
from irt_adapters.exams.keys import Key
from irt_adapters.exams.options import Codes, ExamFormat, MissingRules
from irt_adapters.exams.raw import RawResponses
from irt_adapters.exams.reading import read_exam
from irt_adapters.exams.writing import write_exam

__all__ = [
    "Codes",
    "Exam",
    "ExamFormat",
    "Key",
    "LineCounts",
    "MissingRules",
    "RawResponses",
    "read_exam",
    "write_exam",
]
