sources = files(
  'byte-stream.c', 'cache.c', 'clr-code.c', 'container.c', 'deflate64.c', 'given-files.c', 'importer.c', 'merge.c',
  'opcodes.c', 'open.c', 'parts.c', 'preview.c', 'sniff.c', 'text-file.c', 'user-schemas.c',
  'etl/buffers.c', 'etl/event-info.c', 'etl/expander.c', 'etl/field-text.c', 'etl/file.c', 'etl/images.c',
  'etl/importer.c', 'etl/machine.c', 'etl/manifests.c', 'etl/merge.c', 'etl/record.c', 'etl/roles.c', 'etl/stacks.c',
  'etl/tracelogging.c', 'etl/types.c', 'etl/xpress.c',
  'manifest/document.c', 'manifest/manifest.c', 'manifest/templates.c',
  'nettrace/decoder.c', 'nettrace/events.c', 'nettrace/fields.c', 'nettrace/framing.c', 'nettrace/importer.c',
  'nettrace/metadata.c', 'nettrace/stream.c', 'nettrace/tables.c', 'nettrace/types.c', 'nettrace/universal.c',
  'perf/decoder.c', 'perf/features.c', 'perf/importer.c', 'perf/order.c', 'perf/sample.c', 'perf/setup.c',
  'perf/side-band.c', 'perf/stream.c', 'perf/tasks.c', 'perf/tracepoint.c',
  'tmf/items.c', 'tmf/tmf.c',
)
needs = [dependency('libarchive'), dependency('libzstd'), dependency('zlib'), dependency('libxml-2.0'), dependency('libtraceevent', include_type: 'system')]
sources += vcs_tag(
  input: 'import-version.h.in',
  output: 'import-version.h',
  command: [find_program('../../build-aux/hash-importers'), meson.project_source_root()],
)
