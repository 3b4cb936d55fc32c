sources += files(
  'buffers.c', 'drives.c', 'expander.c', 'file.c', 'images.c', 'importer.c', 'layouts/event-info.c',
  'layouts/field-text.c', 'layouts/manifests.c', 'layouts/tracelogging.c', 'machine.c', 'merge.c', 'record.c',
  'roles.c', 'stacks.c', 'types.c', 'xpress.c',
)
