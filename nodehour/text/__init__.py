"""Reading and printing numbers, units, dates, money and saved files."""
