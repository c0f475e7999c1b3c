"""What surrounds every page: the frame, the toolbar and the tab's session."""
