sources += files('comparison.c', 'functions.c', 'index.c', 'reader.c', 'sql.c', 'virtual-table.c', 'weights.c')
