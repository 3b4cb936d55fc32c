sources = files(
  'binding.c', 'block-columns.c', 'block-payloads.c', 'block.c', 'catalog-tables.c', 'code-tables.c', 'codec.c', 'copy.c',
  'database.c', 'duplicate.c', 'integrity.c', 'loose-events.c', 'snapshot.c', 'stack-table.c', 'trace.c', 'walk.c',
)
subdir('convert')
subdir('live')
subdir('overlap')
subdir('write')
needs = [dependency('sqlite3', version: '>= 3.38'), dependency('libzstd', version: '>= 1.4')]
