sources += files('functions.c', 'index.c', 'reader.c', 'sql.c', 'virtual-table.c')
