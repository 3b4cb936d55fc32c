app_sources += files(
  'column-picker.c', 'detail-pane.c', 'events-actions.c', 'events-boxes.c', 'events-export.c', 'events-find.c',
  'events-query.c', 'events-run.c', 'events-saved.c', 'events-summary.c', 'events-table.c', 'events-timeline.c',
  'events-view.c', 'result.c', 'type-colors.c', 'type-list.c',
)
views += 'TL_VIEWS(events)'
