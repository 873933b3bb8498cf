"""What the heading of a column says about its content."""

from irt_adapters.tables import Table
from irt_adapters.tables.names import ITEM

_PERSON = "student|person|examinee|candidate|respondent|participant|pupil|learner|user|case"
_NUMBER = "id|no|nr|number|code"

# Each is matched against the whole heading, in lower case and without blanks or punctuation.
ID = f"(?:{_PERSON})(?:{_NUMBER})?|subjectid|id(?:{_PERSON}|stud)|[ps]id"
FORM = f"(?:form|booklet)(?:{_NUMBER})?"
DESCRIPTIVE = (
    f"{ID}|{FORM}|(?:first|last|full|sur|{_PERSON})?name|sex|gender|age|email|date|timestamp|comments?"
    f"|(?:school|class|grade|country|teacher)(?:{_NUMBER})?"
    "|(?:total|raw|sum)(?:score)?|score|percent(?:age)?"
)
RESPONSES = ("response", "resp", "answer", "score")
KEY = "key|(?:correct|right)?answer|answerkey|correct"


def id_column(table: Table) -> int | None:
    """`id`, or else a heading such as Student ID, or else row names under an empty heading."""
    if (column := table.find("id")) is not None:
        return column
    return next(iter(table.like(ID)), None if table.names[0] else 0)


def is_long(table: Table) -> bool:
    return table.find("item") is not None or bool(table.like(ITEM) and table.like("|".join(RESPONSES)))
