"""The napari plugin: paint, segment, correct and save in one window."""
