sources += files(
  'column-names.c', 'datum.c', 'event-column.c', 'event-columns.c', 'event-detail.c', 'event-format.c', 'event-page.c',
  'event-reader.c', 'export.c', 'extensions.c',
)
