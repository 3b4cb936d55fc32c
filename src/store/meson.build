sources = files(run_command(list_sources, check: true).stdout().split())
needs = [dependency('sqlite3', version: '>= 3.38'), dependency('libzstd', version: '>= 1.4')]
