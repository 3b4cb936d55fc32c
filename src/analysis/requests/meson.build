sources += files(
  'groups.c', 'list.c', 'locate.c', 'medians.c', 'outline.c', 'overview.c', 'request-column.c', 'rules.c',
  'stack-names.c', 'step-tables.c', 'store.c', 'verdict.c', 'waterfall.c',
)
subdir('builder')
subdir('failures')
subdir('logs')
subdir('routes')
subdir('path')
