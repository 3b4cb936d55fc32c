sources += files(
  'groups.c', 'iis-log.c', 'list.c', 'locate.c', 'medians.c', 'outline.c', 'overview.c', 'request-column.c', 'rules.c',
  'stack-names.c', 'step-tables.c', 'store.c', 'verdict.c', 'waterfall.c',
)
subdir('builder')
subdir('failures')
subdir('routes')
subdir('path')
