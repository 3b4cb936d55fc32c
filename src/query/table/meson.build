sources += files('table-cell.c', 'table-output.c', 'table.c')
