sources += files('catalog-tables.c', 'code-tables.c', 'database.c', 'stack-table.c')
