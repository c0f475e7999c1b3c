import nodehour
from nodehour.catalog.letterhead import Letterhead
from nodehour.export.proposal.document import document_of
from nodehour.proposal.blocks import ChartsOf, Heading, Table
from nodehour.proposal.total_cost import cost_by_year, total_cost_table
from tests.cost.test_total_cost import PRICES, STAFF, in_all, sized


def headings(document):
    return [each.text for each in document.blocks if isinstance(each, Heading)]


def test_a_proposal_without_its_working_still_has_the_chart_and_the_table():
    summary = sized({"adoption": [0.25, 0.5, 1]}, serving=STAFF)
    document = document_of(summary, Letterhead(), None, None, with_working=False)
    (place,) = [at for at, each in enumerate(document.blocks) if isinstance(each, ChartsOf)]
    (chart,), table = document.charts[document.blocks[place].sheet], document.blocks[place + 1]
    months = summary.lines["deal_owning.payback_on_rent"].value
    assert f"Beats renting after {months:.0f} months" in chart["svg"] and isinstance(table, Table)
    assert {row[0].text: row[-1].text for row in table.rows}["Owning, in all"] == f"{in_all(summary, 'owned'):,}"
    assert "Growth and total cost" in headings(document)


def test_a_deal_with_no_years_has_neither():
    summary = nodehour.size({"serving": STAFF, "pricing": PRICES})
    document = document_of(summary, Letterhead(), None, None, with_working=False)
    assert not document.charts and not any("Growth" in each for each in headings(document))


def test_ten_years_are_split_into_tables_that_fit_a_page():
    blocks = total_cost_table(cost_by_year(sized({"years": 10}).sheets["deal"]))
    titles = [[column.title for column in each.columns[1:]] for each in blocks if isinstance(each, Table)]
    assert titles == [[f"Year {n}" for n in range(1, 7)], [*(f"Year {n}" for n in range(7, 11)), "In all"]]
