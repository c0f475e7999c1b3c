"""State, widgets and the panels that pages share."""
