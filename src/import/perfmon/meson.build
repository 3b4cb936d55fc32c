sources += files('blg.c', 'csv.c', 'csv-cells.c', 'formulas.c', 'values.c')
