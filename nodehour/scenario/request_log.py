"""What a log of real requests came to. A scenario keeps these few figures, and never the log."""

from nodehour.scenario.fields import Count, Inputs, Quantity, field
from nodehour.text.units import significant

MAX_STEPS = 48
MINUTES_PER_DAY = 1_440
_RATE, _LENGTH = (1e-6, 1e7), (1, 200_000_000)


class DayStep(Inputs):
    """One stretch of the day."""

    mean: Quantity = field(..., "Mean rate", "Requests per second over the stretch.", limits=(0, 1e7))
    peak: Quantity = field(..., "Peak rate", "Requests per second in its busiest minute.", limits=(0, 1e7))


class RequestLog(Inputs):
    requests: Count = field(..., "Requests in the log", "How many requests were read.", limits=(2, 1e12))
    mean_requests_per_s: Quantity = field(
        ..., "Mean requests per second", "From the log's first request to its last.", limits=_RATE
    )
    peak_requests_per_s: Quantity = field(..., "Peak requests per second", "In the log's busiest minute.", limits=_RATE)
    prompt_tokens: Quantity = field(..., "Mean prompt", "Over the log's requests.", unit="tokens", limits=(0, 1e8))
    output_tokens: Quantity = field(..., "Mean output", "Over the log's requests.", unit="tokens", limits=(0, 1e8))
    longest_context_tokens: Count = field(
        ..., "Longest request", "Its prompt and output together.", unit="tokens", limits=_LENGTH
    )
    prompt_deviation: Quantity = field(
        0, "Prompts' deviation", "The standard deviation of their lengths.", unit="tokens", limits=(0, 1e8)
    )
    first_minute: Count = field(0, "First minute", "Where the day's first step starts.", limits=(0, MINUTES_PER_DAY))
    step_minutes: Count = field(30, "Step", "The length of one step of the day.", unit="min", limits=(1, 60))
    day: tuple[DayStep, ...] = field((), "The day", "The rate in each step, for the chart.", most=MAX_STEPS)

    @property
    def hours(self) -> float:
        return self.requests / self.mean_requests_per_s / 3_600

    @property
    def as_inputs(self) -> dict[str, float]:
        """Returns the inputs of a serving workload that the log measures, each within its field's limits."""
        prompt, output = max(1, round(self.prompt_tokens)), max(1, round(self.output_tokens))
        peak = significant(self.peak_requests_per_s, 3)  # a headline repeats it
        return {
            "requests_per_s": peak,
            "duty_cycle": min(1, max(0.0001, round(self.mean_requests_per_s / peak, 4))),
            "prompt_tokens": prompt,
            "output_tokens": output,
            "longest_context_tokens": max(self.longest_context_tokens, prompt + output),
            "prompt_spread": min(3, round(self.prompt_deviation / prompt, 2)),
        }
