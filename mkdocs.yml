site_name: Posterity
site_description: How far to believe a finding, and whether it will replicate.
use_directory_urls: false # so that the pages also open from a disk
exclude_docs: |
  *.py
  __pycache__/

theme:
  name: material
  font: false # or each page would call Google
  icon:
    logo: material/chart-bell-curve
  features: [content.code.copy, navigation.footer, navigation.sections]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default, primary: blue grey }
    - { media: "(prefers-color-scheme: dark)", scheme: slate, primary: blue grey }
extra_css: [manual.css]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - attr_list
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

hooks: [docs/reference/generate.py]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [core, client]
          options:
            docstring_options:
              warnings: false # one entry may describe two arguments, as in `n1, n2:`
            docstring_section_style: list
            filters: ["!^_", "!^model_config$"]
            heading_level: 3
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

nav:
  - Start here: index.md
  - choosing.md
  - Tutorials:
      - tutorials/scan.md
      - tutorials/contrasts.md
      - tutorials/cohort.md
      - tutorials/abstracts.md
  - Methods:
      - intervals.md
      - plan.md
      - learn-prior.md
      - score.md
      - coverage.md
      - fdr.md
      - loci.md
      - across.md
      - threshold.md
      - doublethink.md
      - discoveries.md
      - effects.md
      - follow-up.md
      - interactions.md
      - calibrate.md
      - posterior.md
      - swfdr.md
      - papers.md
  - Inputs:
      - files.md
      - cohorts.md
      - abstracts.md
      - priors.md
  - Using a server:
      - web.md
      - commands.md
      - client.md
      - api.md
      - history.md
      - sharing.md
      - erasing.md
      - sql.md
  - Operating a server:
      - server.md
      - accounts.md
      - storage.md
      - queue.md
  - Reference:
      - glossary.md
      - reference/kinds.md
      - reference/commands.md
      - reference/library.md
      - reference/client.md
      - reference/api.md
      - reference/settings.md
  - The project:
      - benchmarks.md
      - architecture.md
      - contributing.md
