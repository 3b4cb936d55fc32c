sources = files(
  'binding.c', 'block-columns.c', 'block-queue.c', 'block.c', 'catalog-tables.c', 'code-tables.c', 'codec.c', 'copy.c',
  'database.c', 'late-stacks.c', 'live-blocks.c', 'loose-events.c', 'reorder.c', 'ring.c', 'snapshot.c',
  'stack-table.c', 'trace.c', 'walk.c', 'writer.c',
)
needs = [dependency('sqlite3', version: '>= 3.38'), dependency('libzstd', version: '>= 1.4')]
