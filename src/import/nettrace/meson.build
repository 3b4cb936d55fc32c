sources += files(
  'decoder.c', 'events.c', 'fields.c', 'framing.c', 'importer.c', 'metadata.c', 'stream.c', 'tables.c', 'types.c',
  'universal.c',
)
