sources = files(
  'binding.c', 'block-columns.c', 'block.c', 'catalog-tables.c', 'code-tables.c', 'codec.c', 'copy.c',
  'database-copy.c', 'database.c', 'duplicate.c', 'loose-events.c', 'migrate.c', 'snapshot.c', 'stack-table.c', 'trace.c', 'walk.c',
)
subdir('live')
subdir('write')
needs = [dependency('sqlite3', version: '>= 3.38'), dependency('libzstd', version: '>= 1.4')]
