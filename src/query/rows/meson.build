sources += files(
  'group-scan.c', 'groups.c', 'histogram.c', 'row-order.c', 'row-set.c', 'sort-order.c', 'sorter.c', 'spill.c',
  'statistics.c', 'workers.c',
)
