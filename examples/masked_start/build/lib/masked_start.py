"""An objective as a plug-in."""

from pydantic import Field

from audit.plugin import Batch, Draw, Examples, Objective, fill_in


class MaskedStart(Objective):
    """Hide one of the first few tokens of each row, and predict it from the rest."""

    reading = "fill_in"

    within: int = Field(2, ge=1, description="How many tokens count as the start.")

    def batch(self, examples: Examples, draw: Draw) -> Batch:
        place = examples.content.cumsum(1)
        chosen = 1 + draw.rng.integers(place[:, -1:].clip(1, self.within))
        return fill_in(examples.tokens, examples.content & (place == chosen))
