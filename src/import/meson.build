sources = files(run_command(list_sources, check: true).stdout().split())
needs = [dependency('libarchive'), dependency('libzstd'), dependency('libxml-2.0'), dependency('libtraceevent', include_type: 'system')]
