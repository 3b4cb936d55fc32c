sources += files('cell-key.c', 'cell.c', 'table-output.c', 'table.c')
