sources += files(
  'field-query.c', 'filter.c', 'find.c', 'input.c', 'matcher.c', 'needles.c', 'pattern.c', 'process-filter.c', 'query-syntax.c',
  'regex.c', 'saved-view.c', 'text-search.c', 'time-input.c',
)
