"""An entry of the card's `measures`."""

from typing import Annotated, Any, Literal

from pydantic import Field

from audit.card.data import DataFiles
from audit.card.fields import AS_KEYWORD, Keyword, Name, Section


class Measure(Section):
    """A probe with settings of its own, or the meaning of an imported measure."""

    probe: Keyword | None = Field(None, description="The probe; by default the measure's own name.")
    settings: dict[str, Any] = Field({}, description="The probe's settings.")
    test: DataFiles | None = Field(None, description="Test items of its own, in place of those of `lab.data`.")
    better: Annotated[Literal["higher", "lower"], AS_KEYWORD] | None = Field(
        None, description="Required for an imported measure."
    )
    unit: Name | None = Field(None, description="The unit of an imported measure.")
    generated: bool | None = Field(None, description="Whether an imported measure judges generated output.")
    same_targets: bool = Field(False, description="For an imported loss: both arms are scored on the same targets.")
    filter: Name | None = Field(
        None, description="Which lm-evaluation-harness filter to read, where there are several."
    )
