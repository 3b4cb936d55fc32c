sources = files(run_command(list_sources, check: true).stdout().split())
needs = [dependency('libarchive'), dependency('libzstd'), dependency('zlib'), dependency('libxml-2.0'), dependency('libtraceevent', include_type: 'system')]
sources += vcs_tag(
  input: 'import-version.h.in',
  output: 'import-version.h',
  command: [find_program('../../build-aux/hash-importers'), meson.project_source_root()],
)
