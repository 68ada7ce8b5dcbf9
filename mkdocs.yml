site_name: isofront
site_description: Level-set segmentation of 2D and 3D medical images, from a click
strict: true
use_directory_urls: false  # So that site/index.html opens from the disk.

theme:
  name: material
  font: false  # The site loads nothing from the network.
  palette:
    primary: black
  features: [content.code.copy, navigation.footer, navigation.sections]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

hooks: [manual/site.py]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            heading_level: 3
            members_order: source
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

markdown_extensions:
  - admonition
  - pymdownx.highlight
  - pymdownx.superfences

nav:
  - Home: index.md
  - start.md
  - other-tools.md
  - Guides:
      - guides/lesion.md
      - guides/ct.md
      - guides/pet.md
      - guides/brain.md
      - guides/nuclei.md
      - guides/study.md
  - Topics:
      - prompts.md
      - tissues.md
      - objects.md
      - viewer.md
      - batch.md
      - gpu.md
  - Reference:
      - commands.md
      - api.md
      - docstrings.md
      - inputs.md
      - outputs.md
      - report.md
  - How it works:
      - npmm.md
      - prior.md
      - blur.md
      - methods.md
  - Measurements:
      - accuracy.md
      - speed.md
      - papers.md
  - Development:
      - CONTRIBUTING.md
      - architecture.md
      - CHANGELOG.md
