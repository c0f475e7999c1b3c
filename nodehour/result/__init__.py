"""What a sizing returns: lines, findings, ranges, the bill's rows and the summary."""
