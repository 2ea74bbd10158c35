"""The card's `stop_rule`: what the candidate must gain, and what it must not lose."""

from typing import Annotated, Literal

from pydantic import Field

from audit.card.fields import AS_KEYWORD, AS_LIST, AS_NUMBER, Amount, Name, Positive, Section, Text


class Guardrail(Section):
    """A measure on which the candidate may lose only so much."""

    measure: Name = Field(description="The probe or measure.")
    max_loss: Amount = Field(description="The largest acceptable loss, in the measure's unit.")
    against: Annotated[Literal["rival", "start"], AS_KEYWORD] = Field(
        "rival", description="`start` compares with the model before training, to catch forgetting."
    )


class StopRule(Section):
    """Step 7: what the candidate must gain to be worth adopting."""

    min_gain: Amount = Field(description="The gain to beat, in the deciding measure's unit.")
    confidence: Annotated[float, Field(ge=0.5, lt=1), AS_NUMBER] = Field(0.95, description="Of two-sided intervals.")
    max_cost_ratio: Positive | None = Field(
        None, description="Limit on the candidate's training FLOPs over the rival's."
    )
    guardrails: Annotated[list[Guardrail], AS_LIST] = Field([], description="What must not get worse.")
    burden: Text | None = Field(None, description="What adopting costs besides compute; printed by the sign-off.")
