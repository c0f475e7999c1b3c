"""The pages' parts: `kit` has the widgets, `shell` the frame around them, and each page has a folder."""
