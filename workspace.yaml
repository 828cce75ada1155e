load_from:
  - python_module:
      module_name: sfd_pipeline.definitions
      location_name: sfd_pipeline.definitions
      working_directory: .
