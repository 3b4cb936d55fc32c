sources += files(
  'decoder.c', 'deferred.c', 'features.c', 'importer.c', 'order.c', 'sample.c', 'setup.c', 'side-band.c', 'stream.c',
  'tasks.c', 'tracepoint.c',
)
