sources = files(
  'column-names.c', 'datum.c', 'derived-values.c', 'event-column.c', 'event-columns.c', 'event-detail.c',
  'event-format.c', 'event-page.c', 'event-reader.c', 'export.c', 'extensions.c', 'field-query.c', 'filter.c', 'find.c',
  'group-scan.c', 'groups.c', 'histogram.c', 'input.c', 'matcher.c', 'needles.c', 'process-filter.c', 'query-syntax.c',
  'regex.c', 'row-order.c', 'row-set.c', 'save.c', 'saved-view.c', 'sort-order.c', 'sorter.c', 'spill.c',
  'statistics.c', 'table-cell.c', 'table-output.c', 'table.c', 'text-search.c', 'time-input.c', 'workers.c',
  'sql/events-table.c', 'sql/functions.c', 'sql/list-table.c', 'sql/sql.c',
)
needs = [dependency('libpcre2-8')]
