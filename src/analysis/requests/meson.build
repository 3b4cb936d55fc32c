sources += files(
  'builder.c', 'children.c', 'diagnostics.c', 'groups.c', 'iis-log.c', 'layers.c', 'list.c', 'locate.c', 'medians.c',
  'outline.c', 'overview.c', 'owners.c', 'rows.c', 'rules.c', 'split.c', 'stack-names.c', 'step-tables.c', 'steps.c',
  'store.c', 'verdict.c', 'waterfall.c',
)
