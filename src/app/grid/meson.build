app_sources += files(
  'grid-columns.c', 'grid-copy.c', 'grid-cursor.c', 'grid-header.c', 'grid-input.c', 'grid-menu.c', 'grid-row.c',
  'grid-text.c', 'grid.c', 'pager.c', 'selection.c', 'table-rows.c', 'table-view.c', 'tsv.c',
)
