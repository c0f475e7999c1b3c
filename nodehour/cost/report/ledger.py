"""A worksheet that knows the deal's prices, and what training and serving say alike about a rate."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from nodehour.catalog import Chip
from nodehour.catalog.list_prices import list_prices
from nodehour.cost.payments import Payment
from nodehour.cost.prices import Prices, as_quoted, origin
from nodehour.cost.report.rules import MONEY
from nodehour.result.ranged import Ranged
from nodehour.result.rules import Operand, Rule
from nodehour.result.summary import Basis, Finding, Fix, Line, Sheet, State, worst_first
from nodehour.result.worksheet import Worksheet
from nodehour.scenario.fields import field_spec
from nodehour.scenario.pricing import RATE_KINDS, Pricing, Rate
from nodehour.scenario.quote import AMOUNTS
from nodehour.text.money import money, worked_money

if TYPE_CHECKING:
    from nodehour.cost.running import Input

_RISKS = {"on_demand": "A reserved price is usually lower", "spot": "Spot GPUs can be taken back at any time"}


class Ledger(Worksheet):
    def __init__(self, name: str, prices: Prices) -> None:
        super().__init__(name)
        self.prices = prices

    def add(
        self, rule: Rule, value: Operand, /, basis: Basis = "calculated", source: str = "", **operands: Operand | None
    ) -> None:
        in_currency = rule._replace(unit=self.prices.currency) if rule.unit == MONEY else rule
        super().add(in_currency, value, basis, source, **operands)

    def ranged(self, rule: Rule, figure: Ranged, /, basis: Basis = "calculated", **operands: Operand | None) -> None:
        """Records the figure, as a prediction if it has a range."""
        if figure.is_measured:
            self.add(rule, figure.value, basis, "", **operands)
        else:
            self.predict(rule, *figure, **operands)

    @property
    def lines(self) -> Mapping[str, Line]:
        return {**self._assumptions, **self._results}

    def shown(self, amount: float) -> str:
        return worked_money(amount, self.prices.currency)

    def echo_price(self, prefix: str, name: str) -> None:
        """Records an input of `pricing`."""
        inputs, field = self.prices.inputs, field_spec(Pricing, name)
        if (value := getattr(inputs, name)) is not None:
            self.assume(f"{prefix}.{name}", field.label, value, field.unit or self.prices.currency, inputs.basis(name))

    def echo_in_use(self, prefix: str, name: str, used: "Input") -> None:
        """Records an input of `pricing` whose default depends on the deal. A default of nothing has no line."""
        field = field_spec(Pricing, name)
        if used.value or (used.value is not None and used.basis == "stated"):
            unit = self.prices.currency if name in AMOUNTS else field.unit
            self.assume(f"{prefix}.{name}", field.label, used.value, unit, used.basis, used.source)

    def add_rate(self, payment: Payment) -> None:
        """Records the rate that holds and what is doubtful about it, or why none does."""
        prices, chip, gpus, rate = self.prices, payment.pool.chip, payment.gpus, payment.rate
        self._compare_with_card(payment)
        if rate is None:
            self._explain_absence(chip)
            return
        listed, prefix = list_prices().get(as_quoted(rate)), f"{self.name}_cost"
        source = listed.source if listed else "Your rate"
        self.assume(f"{prefix}.rate", "Price per GPU-hour", rate.per_gpu_hour, prices.currency, "stated", source)
        self.assume(f"{prefix}.rate_kind", "Kind of price", origin(rate), "", "stated", source)
        if not listed and (supplier := ", ".join(filter(None, (rate.provider, rate.region, rate.instance)))):
            self.assume(f"{prefix}.supplier", "Supplier and region", supplier, "", "stated", source)
        self._flag(rate, chip, has_term=payment.pool.period.term is not None)
        if listed and listed.instance_gpus and gpus % listed.instance_gpus:
            text = f"{listed.provider} lists this price for whole instances of {listed.instance_gpus} GPUs."
            self.find("price_for_instances", "conditional", text, f"Check that {gpus:,} can be rented at it.")

    def _compare_with_card(self, payment: Payment) -> None:
        """Records where the card loaded now gives another price than the deal's own or saved one."""
        prices, chip, hours = self.prices, payment.pool.chip, payment.term_hours
        own, card = prices.rate_from("own", chip, hours), prices.rate_from("card", chip, hours)
        says = f"says {money(card.per_gpu_hour, prices.currency)}" if card else "has no rate for this term"
        if own:
            if card and card.per_gpu_hour != own.per_gpu_hour:
                text = f"{chip.name} is at your own {money(own.per_gpu_hour, prices.currency)}; the card {says}."
                self.remark("card_differs", text, "Remove your own rate to use the card's.")
        elif saved := prices.moved_on_card(chip, hours):
            then, keep = money(saved.per_gpu_hour, prices.currency), "pricing.keep_card_rates"
            if prices.inputs.keep_card_rates:
                text = f"{chip.name} was sent at {then}; the card now {says}. The rate as sent is used."
                self.remark("card_moved", text, "", Fix("Use the card.", {keep: None}))
            else:
                text = f"{chip.name} was saved at {then}; the card now {says}. The card is used."
                self.remark("card_used", text, "", Fix("Keep the rate as saved.", {keep: True}))
        elif card and card.currency is None and prices.currency != "USD":
            text = f"The card names no currency, so its rate is read as {prices.currency}."
            self.remark("card_lacks_currency", text, "Add a currency column to the card.")

    def _flag(self, rate: Rate, chip: Chip, *, has_term: bool) -> None:
        if rate.kind in _RISKS:
            text = f"{'An' if rate.kind == 'on_demand' else 'A'} {RATE_KINDS[rate.kind]} price is applied to a"
            text += " reservation" if has_term else " service that runs round the clock"
            text += f" on {chip.name}. {_RISKS[rate.kind]}."
            self._find_once("price_not_reserved", "conditional", text, "Ask for a reserved rate.")
        if rate.term and not has_term:
            text = f"This rate takes a term of {rate.term} or more, and none is stated."
            self.remark("price_needs_term", text, "", self._taking_term(rate.term))

    def _find_once(self, code: str, state: State, text: str, advice: str) -> None:
        """Records what every workload on this chip finds alike, so that the whole deal says it once."""
        self._findings.append(Finding(f"{self.name}.{code}", state, text, advice, is_of_the_deal=True))

    def _taking_term(self, term: str) -> Fix:
        return Fix(f"Take a term of {term}.", {f"{self.name}.term": term})

    def _explain_absence(self, chip: Chip) -> None:
        rates, currency = self.prices.rates_of(chip), self.prices.currency
        if usable := [rate for rate in rates if rate.currency in (None, currency)]:
            terms = list(dict.fromkeys(str(rate.term) for rate in usable))
            text = f"There is no cost: the price for {chip.name} takes a term of {' or '.join(terms)}."
            advice = "Take that term, or give a rate for this one."
            self.remark("price_needs_term", text, advice, *map(self._taking_term, terms))
        elif rates:
            text = f"There is no cost: the price for {chip.name} is in {rates[0].currency}, and the deal in {currency}."
            way = ", or state an exchange rate" if rates[0].currency == "USD" else "; nothing is converted"
            self._find_once("price_in_other_currency", "feasible", text, f"Type a rate in {currency}{way}.")

    def ask_for_rate(self, chip: Chip) -> None:
        self.ask("pricing.rates", f"What does one {chip.name} cost for an hour?")

    def appended_to(self, sheet: Sheet) -> Sheet:
        """Returns the sheet with these lines added."""
        costs = self.finish("", gpus=None, headline=(), left_out="")
        return replace(
            sheet,
            comparisons=(*sheet.comparisons, *costs.comparisons),
            assumptions={**sheet.assumptions, **costs.assumptions},
            results={**sheet.results, **costs.results},
            tables={**sheet.tables, **costs.tables},
            findings=worst_first((*sheet.findings, *costs.findings)),
            questions=(*sheet.questions, *costs.questions),
        )
