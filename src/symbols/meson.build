sources = files(run_command(list_sources, check: true).stdout().split())
needs = [
  dependency('libdw'),
  dependency('libelf'),
  dependency('libsoup-3.0', include_type: 'system'),
  cc.find_library('iberty', has_headers: ['libiberty/demangle.h']),
]
