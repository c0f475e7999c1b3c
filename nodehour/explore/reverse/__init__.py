"""The sizing turned round: from a budget, a date or hardware to what they allow."""
