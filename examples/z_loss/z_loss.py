"""Two objectives as plug-ins that bring their own loss. S is the number of seeds, and M their number of targets."""

import torch
from pydantic import Field

from audit.plugin import NONE, Batch, Draw, Examples, Loss, Model, ModelConfig, Objective, Step, Weight, left_to_right


class NextToken(Objective):
    def batch(self, examples: Examples, draw: Draw) -> Batch:
        return left_to_right(examples.tokens, examples.tokens != NONE)


class ZLoss(NextToken):
    """Predict the next token, and keep the logarithm of the softmax's normaliser near zero."""

    strength: float = Field(1e-4, ge=0, description="The weight of the z-loss.")

    def compute_loss(self, model: Model, step: Step) -> Loss:
        states = model.states(step.batch, step.scored)  # [S, M, width]
        next_token = model.token_loss(states, step.targets, step.weights)  # [S]
        z_loss = (model.logits(states).logsumexp(-1).square() * step.weights).sum(1)
        return Loss(trained=next_token + self.strength * z_loss, own=next_token)


class NextEmbedding(NextToken):
    """Predict the next token, and with an auxiliary head also its embedding."""

    def head_weights(self, config: ModelConfig) -> list[Weight]:
        return [Weight("next_embedding", (config.width, config.width), spread=config.width**-0.5)]

    def compute_loss(self, model: Model, step: Step) -> Loss:
        states = model.states(step.batch, step.scored)
        next_token = model.token_loss(states, step.targets, step.weights)
        wanted = model.embed(step.targets[:, None])[:, 0].detach()
        cosine = torch.cosine_similarity(states @ model.weights["next_embedding"], wanted, dim=-1)
        return Loss(trained=next_token + ((1 - cosine) * step.weights).sum(1), own=next_token)
