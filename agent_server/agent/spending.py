"""What a session's model requests have cost."""

from dataclasses import dataclass, field

from protocol.messages import Usage


@dataclass
class Spending:
    usage: dict[str, Usage] = field(default_factory=dict)
    """By model."""
    known_usd: float = 0
    unpriced: set[str] = field(default_factory=set)
    """The models for which a price, or a reply's token count, is unknown."""

    @property
    def total_usd(self) -> float | None:
        return None if self.unpriced else self.known_usd

    def add(self, model: str, usage: Usage, usd: float | None) -> None:
        self.usage[model] = self.usage.get(model, Usage()) + usage
        if usd is None:
            self.unpriced.add(model)
        else:
            self.known_usd += usd

    def report(self) -> str:
        if not self.usage:
            return "No model has been called yet."
        if self.unpriced:
            total = (
                f"Cost: unknown, for want of a price or token counts for {', '.join(sorted(self.unpriced))}. "
                "The settings can give a price."
            )
        else:
            total = f"Cost: about ${self.known_usd:.4f} since this session was opened."
        rows = (
            f"  {model}: {usage.input_tokens:,} tokens in, {usage.cache_read_input_tokens:,} read from "
            f"the cache, {usage.cache_creation_input_tokens:,} written to it, {usage.output_tokens:,} out"
            for model, usage in self.usage.items()
        )
        return "\n".join([total, *rows])
