sources += files(
  'buffers.c', 'drives.c', 'file.c', 'images.c', 'importer.c', 'layouts/event-info.c',
  'layouts/field-text.c', 'layouts/manifests.c', 'layouts/tracelogging.c', 'machine.c', 'merge.c', 'parser.c',
  'record.c', 'roles.c', 'stacks.c', 'types.c', 'xpress.c',
)
