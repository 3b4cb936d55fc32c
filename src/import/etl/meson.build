sources += files(
  'buffers.c', 'event-info.c', 'expander.c', 'field-text.c', 'file.c', 'images.c', 'importer.c', 'machine.c',
  'manifests.c', 'merge.c', 'record.c', 'roles.c', 'stacks.c', 'tracelogging.c', 'types.c', 'xpress.c',
)
