load_from:
  - python_module:
      module_name: pipelines.definitions
      attribute: defs
      location_name: carview
