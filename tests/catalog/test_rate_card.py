"""Price lists in the layouts that clouds and people keep. Each expected price is worked out by hand."""

import json
from datetime import date

import pytest

import nodehour
from nodehour import InputError, size
from nodehour.catalog import builtin_catalog
from nodehour.catalog.grid import NO_CHOICES, Choices
from nodehour.catalog.list_prices import list_prices
from nodehour.catalog.own_files import read_rows, survey_file, with_files
from nodehour.catalog.paths import DATA
from nodehour.cost.prices import prices_for
from tests.reference import SHARED, needs_shared
from tests.workbooks import ods, xlsx

H100, OD = "h100-sxm", "on_demand"


def card(content, choices=NO_CHOICES):
    return read_rows(
        builtin_catalog(), "rates", content.encode() if isinstance(content, str) else content, "r.csv", choices
    )


def read(content, *more, choices=NO_CHOICES):
    fields = ("chip", "per_gpu_hour", "kind", "term", *more)
    return [tuple(getattr(rate, name) for name in fields) for rate in card(content, choices).rows]


def gpu_info(mib):
    return f"\"{{'Gpus': [{{'Name': 'x', 'MemoryInfo': {{'SizeInMiB': {mib}}}}}], 'TotalGpuMemoryInMiB': 1}}\""


SKYPILOT = f"""\
InstanceType,AcceleratorName,AcceleratorCount,vCPUs,MemoryGiB,GpuInfo,Price,SpotPrice,Region,AvailabilityZone
m5.large,,,2.0,8.0,,0.096,0.03,us-1,a
big.a,A100,8.0,96.0,1152.0,{gpu_info(40960)},32.0,12.0,us-1,a
big.a,A100,8.0,96.0,1152.0,{gpu_info(40960)},32.0,10.0,us-1,b
big.b,A100,8.0,96.0,1152.0,{gpu_info(81920)},40.0,,eu-1,a
small.a,A100,1,12,85,A100,3.5,0.0,us-1,a
gpu_1x_h100_pcie,H100,1,26,200,{gpu_info(81920)},2.49,,us-1,a
slice,A10,0.167,6,55,A10,0.45,0.1,us-1,a
tpu,tpu-v4-8,1,,,,12.0,3.0,us-1,a
"""


def test_a_skypilot_list_gives_prices_a_gpu_and_counts_what_it_passes_over():
    assert read(SKYPILOT, "region", "currency") == [
        ("a100-40", 4, OD, None, "us-1", "USD"),
        ("a100-40", 1.25, "spot", None, "us-1", "USD"),
        ("a100-80", 5, OD, None, "eu-1", "USD"),
        ("a100-40", 3.5, OD, None, "us-1", "USD"),
        ("h100-pcie", 2.49, OD, None, "us-1", "USD"),
    ]
    notes = " ".join(card(SKYPILOT).notes)
    assert all(words in notes for words in ("1 row with no GPU", "1 row for a part", "catalogue: 'tpu-v4-8'", "lowest"))
    assert "'vCPUs', 'MemoryGiB'" in card(SKYPILOT).unread[0]


def test_a_bare_name_beside_its_sxm_form_is_the_pcie_card():
    names = ("H100", "H100-SXM", "A100-80GB", "A100-80GB-SXM")
    content = "\n".join(["AcceleratorName,AcceleratorCount,Price", *(f"{name},1,2" for name in names)])
    assert [rate[0] for rate in read(content)] == ["h100-pcie", H100, "a100-80-pcie", "a100-80"]


@needs_shared
def test_the_sample_list_gives_each_chips_lowest_on_demand_price():
    folder = SHARED / "samples/commercial"
    expected = next(each for each in json.loads((folder / "expected.json").read_text()) if each["kind"] == "rates")
    rates = [rate for rate in card((folder / expected["file"]).read_bytes()).rows if rate.kind == OD]
    for each in expected["expected"]:
        assert min(rate.per_gpu_hour for rate in rates if rate.chip == each["chip"]) == each["per_gpu_hour"]


def test_the_shipped_list_reads_as_it_does_when_it_is_built_in():
    rates = card((DATA / "list_prices.csv").read_bytes()).rows
    assert {rate.model_copy(update={"region": None, "instance": None}) for rate in rates} == set(list_prices())


@pytest.mark.parametrize(
    "content",
    [
        "GPU,Price\nH100,$2.50/hr",
        "GPU Model;Rate ($/GPU-hr)\nNVIDIA H100 80GB HBM3;2,50",
        "Acme, prices\nValid for 30 days\n\nAccelerator,Hourly\nH100 SXM,2.5*\n\n* Prices exclude VAT, if any",
        "Instance,GPUs,Price per hour\nbig,8x H100,20.00",
        "Instance,GPU,# GPUs,$/hr\nbig,H100,8,20\ncpu,-,0,1",
        "name,price\ngpu_8x_h100_sxm5,20 USD per hour",
        "GPU type,GPU,Node price/hr,Price per GPU/hr\nH100,8,20,2.5",
        "GPU,GPUs per node,Price per GPU-hour\nH100,8,2.5",
        "chip,type,price,unit\nH100,On-Demand,1825,GPU-month",
        "GPU,Qty,Price,Unit\nH100,8,20,node-hour",
        "GPU,List price,Partner discount\nH100,5.00,50%",
        "GPU,List price,Discount %,Net price\nH100,5.00,50,2.50",
        "GPU,Price,Discount (%)\nH100,3.125,20",
        "GPU,VRAM,Price\nH100,80GB,from $2.50\nB200,180GB,POA\nH200,141GB,Contact sales\nT4000,16GB,0.3",
        "| GPU | Price/hr |\n|---|---|\n| H100 | $2.50 |",
        "GPU,Price,Savings,Notes,Lead time\nH100,2.5,20%,spot is scarce,6 weeks",
        "GPU,Config,Price\nH100,8x,20",
        "Accelerator,Cards per node,Daily rate per node\nH100,8,480",
        "GPU,GPUs/node,Node price/hr\nH100,8,20",
        "Part,Description,List,Disc %,Net\nA1,NVIDIA H100 SXM 80GB,5.00,50%,2.50",
        "GPU(s),vCPUs,Price\n8x NVIDIA H100 SXM,208,Starts from $2.50 / GPU / hr",
        "GPU,Acme Cloud price\nH100,2.5",
        xlsx({"Read me": [["Hello"]], "Prices": [[], ["", "GPU", "List price", "Discount %"], ["", "H100", 5, 0.5]]}),
        ods([["GPU", "Price"], ["H100", 2.5]]),
    ],
    ids=lambda content: content[:40] if isinstance(content, str) else "workbook",
)
def test_every_layout_gives_the_same_price(content):
    assert read(content) == [(H100, 2.5, OD, None)]


@pytest.mark.parametrize(
    "content",
    [
        "chip,commitment,price\nH100,on-demand,3\nH100,monthly,2.5\nH100,12 months,2",
        "GPU,Term (months),$/hr\nH100,0,3\n,1,2.5\n,12,2",
        "GPU,Pricing,Price\nH100,PAYG,3\nH100,Reserved 1 month,2.5\nH100,1-year commit,2",
        "GPU,On-demand,Monthly,1 yr\nH100,3,2.5,2\nB200,POA,-,",
        "GPU,Hourly,Monthly,Annual\nH100,3,1825,17520",
        "GPU,OnDemandPrice,1m reserved ($/hr),Reserved1Yr per month\nH100,3,2.5,1460",
        ",,Reserved,\nGPU,On-demand,1 month,1 year\nH100,3,2.5,2",
        "GPU,Price per GPU-hour,,\n,On-demand,30 days,12 mo\nH100,3,2.5,2",
        "GPU,Price\nOn-demand\nH100,3\n\nReserved (1 month)\nH100,2.5\nReserved: 1 year\nHopper\nH100,2",
        "On-demand\nGPU,Price\nH100,3\n\nReserved\nGPU,1 month,1 year\nH100,2.5,2",
        "GPU,Billing,Price\nH100,hourly,3\nH100,monthly,1825\nH100,annual,17520",
        "Term,H100,B200\nOn-demand,3,POA\n1 month,2.5,\n1 year,2,",
        xlsx(
            {"Rates": [["GPU", "Term", "Price"], ["H100", "none", 3], [None, "1m", 2.5], [None, "1y", 2]]},
            [(1, 0, 3, 0)],
        ),
    ],
    ids=lambda content: content[:40] if isinstance(content, str) else "workbook",
)
def test_every_layout_gives_the_same_three_terms(content):
    assert read(content) == [(H100, 3, OD, None), (H100, 2.5, "reserved", "1m"), (H100, 2, "reserved", "1y")]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("chip,per_gpu_hour\nH100,2", ("reserved", None, None)),
        ("chip,per_gpu_hour,commitment,ccy\nH100,2,3 years,eur", ("reserved", "3y", "EUR")),
        ("chip,per_gpu_hour,type\nH100,2,spot", ("spot", None, None)),
        ("chip,per_gpu_hour,Spot\nH100,2,yes", ("spot", None, None)),
        ("chip,per_gpu_hour,How,Paid in\nH100,2,Preemptible,GBP", ("spot", None, "GBP")),
        ("chip,per_gpu_hour,type,cost,updated,vendor\nH100,2,SXM,1.5,Q3,NVIDIA", ("reserved", None, None)),
        ("Acme 3-year reserved prices\nGPU,Price\nH100,€2", ("reserved", "3y", "EUR")),
        ("GPU,Price\nH100,$2\n\nAll prices are in CAD per GPU-hour", (OD, None, "CAD")),
        ("Reserved pricing is available on request\nGPU,Price (£)\nH100,2\nSpot is 60% less", (OD, None, "GBP")),
        ("Prices in EUR per GPU per month\nGPU;Price\nH100;1.460,00", ("reserved", "1m", "EUR")),
        ('GPU,Monthly rate\nH100,"1,460"', ("reserved", "1m", None)),
        ("GPU,Price per month\nH100,1.460 €", ("reserved", "1m", "EUR")),
        ('GPU,Price per month\nH100,"$1,460"', ("reserved", "1m", "USD")),
        ('GPU,Price\nH100,"$1,460/mo"', ("reserved", "1m", "USD")),
    ],
)
def test_a_rate_carries_the_kind_term_and_currency_that_the_file_gives(content, expected):
    assert read(content, "currency") == [(H100, 2, *expected)]


def test_one_headings_currency_holds_for_the_other_prices():
    assert [rate[4] for rate in read("GPU,On-demand (EUR),1 year\nH100,3,2", "currency")] == ["EUR", "EUR"]


def test_memory_and_form_tell_the_variants_of_a_chip_apart():
    content = 'GPU,GPU memory,Form factor,Price\nA100,"40,960 MiB",SXM,1\nA100,80,PCIe,2\nA100,81920,,3\nA100,20GB,,4'
    assert [rate[0] for rate in read(content)] == ["a100-40", "a100-80-pcie", "a100-80"]
    assert "'A100 of 20 GB'" in card(content).notes[0]


@pytest.mark.parametrize("heading", ["VRAM/GPU", "Memory (GB) per GPU", "GB/GPU", "Total GPU memory", "VRAM in GB"])
def test_any_heading_of_the_gpus_memory_settles_the_card(heading):
    assert read(f"GPU,{heading},RAM,Price\nA100 SXM,40,80,1")[0][0] == "a100-40"


def test_regions_providers_and_dates_are_kept():
    assert read("GPU,US East,EU\nH100,2,3", "region") == [(H100, 2, OD, None, "US East"), (H100, 3, OD, None, "EU")]
    content = "Supplier,Location,GPU,Price,Updated\nAcme,Oslo,H100,2,25/12/2026"
    assert read(content, "provider", "region", "as_of")[0][4:] == ("Acme", "Oslo", date(2026, 12, 25))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("GPU,Price\nH100,cheap", "row 2, column Price: got 'cheap'; that is not a number"),
        ("GPU,Price\nH100,2-3", "row 2, column Price: got '2-3'"),
        ("GPU,Price\nH100,-2", "row 2, column Price: got '-2'; a price cannot be negative"),
        ("GPU,Price\nH100,#REF!", "row 2, column Price: got '#REF!'"),
        ("GPU,Price\nH100,$2/token", "row 2, column Price: .*by the hour"),
        ("GPU,Price\nH100,1800", "row 2, column Price: .*names no period"),
        ("GPU,GPUs,Price,Unit,Term\nH100,8,551221,1 Hour,1 Year", "row 2, column Price: .*a whole term's price"),
        ("GPU,Price\nH100,2,50", "row 2: got 3 cells"),
        ("GPU,Node price/hr\nH100,20", "row 2, column Node price/hr: .*how many GPUs"),
        ("GPU,GPUs,Price\nH100,1-8,20", "row 2, column gpus: got '1-8'"),
        ("GPU,Instance,Price\nH100,a3-highgpu-8g,40", "row 2, column Price: .*40 or 5 per GPU-hour"),
        ("GPU;Anzahl;Preis\nH100;4;9,20", "row 1, column Anzahl: .*may change a price"),
        ("GPU,Price (cents/hr)\nH100,250", "row 1: no column holds a price"),
        ("GPU,GPUs,Price\nH100,8,2.5", "row 2, column Price: .*0.3125 or 2.5 per GPU-hour"),
        ("chip,per_gpu_hour,AcceleratorCount\nH100,20,8", "row 2, column per_gpu_hour: .*20 or 2.5 per GPU-hour"),
        ("GPU,Price,Term\nH100,2,12", "row 2, column term: got '12'; accepted: a length"),
        ("GPU,Price,Type\nH100,2,spot\nB200,2,gold", "row 3, column Type: got 'gold'"),
        ("GPU,Price,Discount\nH100,2,1", "row 2, column discount: got '1'; .*write 1% or 100%"),
        ("GPU,Price,ccy\nH100,€2,USD", "row 2, column Price: .*currency is 'USD'"),
        ("GPU,Price/hr,Unit\nH100,2,month", "row 2, column Price/hr: .*disagree"),
        ("GPU,Price,Markup\nH100,2,1.2", "row 1, column Markup: it holds '1.2' and is not read"),
        ("GPU,Price,Lock-in\nH100,2,3 years", "row 1, column Lock-in: .*may change a price"),
        ("GPU,Price,Rate\nH100,2,3", "row 1, column Rate: .*may change a price"),
        ("GPU,Price,Min GPUs\nH100,2,64\nH100,3,1", "row 3, column GPU: .*row 2 prices otherwise"),
        ("GPU,Qty,Price per GPU-hour\nH100,64,2.5\nH100,512,2", "row 3, column GPU: .*row 2 prices otherwise"),
        ("Prices in ¥\nGPU,Price\nH100,400", "row 3, column Price: .*JPY or CNY"),
        ("GPU,Price\nH1000,2", "no price for a known chip.*'H1000'"),
        ("GPU,Colour\nH100,green", "row 1: no column holds a price"),
        ("a,b\n1,2", "no header row"),
    ],
)
def test_a_fault_or_a_doubt_is_named_with_its_place(content, message):
    with pytest.raises(InputError, match=f"^r.csv.*{message}"):
        card(content)


def test_columns_are_mapped_and_left_out_by_hand():
    content = "Karte;Anzahl;Miete;Laufzeit;Markup\nH100;8;11680;12;1,2"
    survey = survey_file(builtin_catalog(), "rates", content.encode(), "r.csv", NO_CHOICES)
    assert [column.read_as for column in survey.columns] == ["chip", "", "", "", ""]
    columns = {"anzahl": "gpus", "Miete": "price per instance-month", "Laufzeit": "term in months", "Markup": ""}
    assert read(content, choices=Choices(columns=columns)) == [(H100, 2, "reserved", "1y")]
    assert read("GPU,GPUs,Price\nH100,8,2.5", choices=Choices(columns={"Price": "price per GPU-hour"}))[0][1] == 2.5
    with pytest.raises(InputError, match="column Markup: it cannot be read as 'colour'"):
        card(content, Choices(columns=columns | {"Markup": "colour"}))
    with pytest.raises(InputError, match="there is no column 'Preis'"):
        card(content, Choices(columns={"Preis": "price"}))


def test_every_target_that_is_offered_can_be_chosen():
    content = b"GPU,Price,Other\nH100,2,1"
    for target in survey_file(builtin_catalog(), "rates", content, "r.csv", NO_CHOICES).targets:
        survey = survey_file(builtin_catalog(), "rates", content, "r.csv", Choices(columns={"Other": target}))
        assert survey.columns[2].read_as == target.removesuffix(" in months").removesuffix(" %")


def test_a_long_commitment_does_not_price_a_short_run_and_the_rows_can_be_stored():
    rows = card("GPU,GPUs,commitment,Price\nH100,8,3 years,12\nH100,8,on-demand,24")
    deal = {"training": {"parameters": "13B", "tokens": "300B", "weeks": 6}}
    from_card = nodehour.size(deal, catalog=with_files(builtin_catalog(), rows.as_file("Q1.xlsx")))
    pasted = nodehour.size(deal | {"pricing": {"rates": [rate.model_dump() for rate in rows.rows]}})
    assert {each.lines["training_cost.reserved"].value for each in (from_card, pasted)} == {24 * 1_008 * 3}


def test_a_service_with_no_term_pays_the_lowest_on_demand_price_and_names_its_region():
    rows = card("GPU,Region,On-demand,3 years\nH200,Oslo,5,2\nH200,Ohio,4,3")
    catalog = with_files(builtin_catalog(), rows.as_file("card.csv"))
    prices, chip = prices_for(None, "USD", catalog), catalog.chips["h200"]
    assert prices.described(prices.rate(chip, None)) == "USD 4.00 per GPU-hour (on-demand, your rate)"
    served = size({"serving": {"parameters": 8e9, "chip": "h200", "users": 8}}, catalog=catalog)
    assert served.lines["serving_cost.supplier"].value == "Ohio"
    assert prices.rate(chip, 3 * 8_760).per_gpu_hour == 2
