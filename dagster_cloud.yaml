locations:
  - location_name: carview
    code_source:
      module_name: pipelines.definitions
    attribute: defs
