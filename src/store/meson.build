sources = files(
  'archive.c', 'block-columns.c', 'block-payloads.c', 'block.c', 'codec.c', 'copy.c', 'duplicate.c',
  'event-buffer.c', 'integrity.c', 'memo-file.c', 'trace.c', 'type-layouts.c', 'walk.c',
)
subdir('convert')
subdir('live')
subdir('overlap')
subdir('tables')
subdir('write')
needs = [dependency('sqlite3', version: '>= 3.38'), dependency('libzstd', version: '>= 1.4')]
sources += vcs_tag(
  input: 'source-version.h.in',
  output: 'source-version.h',
  command: [find_program('../../build-aux/hash-sources'), meson.project_source_root(), 'src', 'data'],
)
