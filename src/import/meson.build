sources = files(
  'byte-stream.c', 'cache.c', 'clr-code.c', 'container.c', 'deflate64.c', 'given-files.c', 'importer.c', 'merge.c',
  'opcodes.c', 'open.c', 'parts.c', 'preview.c', 'sniff.c', 'user-schemas.c',
)
subdir('evtx')
subdir('etl')
subdir('gcdump')
subdir('iis')
subdir('manifest')
subdir('nettrace')
subdir('perf')
subdir('perfmon')
subdir('shift')
subdir('tmf')
subdir('xml')
needs = [dependency('libarchive'), dependency('libzstd'), dependency('zlib'), dependency('libxml-2.0'), dependency('libtraceevent', include_type: 'system')]
needs += dependency('libevtx', include_type: 'system')
sources += vcs_tag(
  input: 'import-version.h.in',
  output: 'import-version.h',
  command: [
    find_program('../../build-aux/hash-sources'), meson.project_source_root(),
    'src/base', 'src/model', 'src/store', 'src/import', 'src/symbols', 'data/layouts',
  ],
)
