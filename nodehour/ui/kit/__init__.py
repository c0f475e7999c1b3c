"""The widgets and panels that pages share."""
