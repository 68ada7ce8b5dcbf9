name: isofront
display_name: isofront
categories: [Segmentation]
contributions:
  commands:
    - id: isofront.panel
      title: Segment with clicks, boxes and strokes
      python_name: isofront.viewer.panel:Panel
    - id: isofront.read
      title: Open a scan or a saved result
      python_name: isofront.viewer.reader:reader_for
  widgets:
    - command: isofront.panel
      display_name: Segment
  readers:
    # napari reads pictures itself, and the panel takes up any image layer.
    - command: isofront.read
      accepts_directories: true
      filename_patterns:
        ["*.nii", "*.nii.gz", "*.hdr", "*.img", "*.hdr.gz", "*.img.gz", "*.mgz", "*.mgh",
         "*.nrrd", "*.nhdr", "*.mha", "*.mhd", "*.mnc", "*.mnc.gz", "*.par", "*.rec", "*.head", "*.brik",
         "*.brik.gz", "*.zarr", "*.dcm", "*run.json"]
