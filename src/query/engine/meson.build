sources += files(
  'condition.c', 'definition.c', 'group-scan.c', 'groups.c', 'query.c', 'row-order.c', 'row-set.c', 'scan.c',
  'source.c', 'statistics.c', 'table-source.c', 'writer.c',
)
