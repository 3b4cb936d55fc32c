sources += files(
  'column-names.c', 'event-column.c', 'event-columns.c', 'event-detail.c', 'event-page.c', 'event-reader.c',
  'event-rows.c', 'event-source.c', 'event-table.c', 'event-values.c', 'export.c',
)
