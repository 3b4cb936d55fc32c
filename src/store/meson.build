sources = files(
  'archive.c', 'block-columns.c', 'block-payloads.c', 'block.c', 'codec.c', 'copy.c', 'duplicate.c',
  'event-buffer.c', 'integrity.c', 'trace.c', 'type-layouts.c', 'walk.c',
)
subdir('convert')
subdir('live')
subdir('overlap')
subdir('tables')
subdir('write')
needs = [dependency('sqlite3', version: '>= 3.38'), dependency('libzstd', version: '>= 1.4')]
