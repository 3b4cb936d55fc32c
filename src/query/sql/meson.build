sources += files('events-table.c', 'functions.c', 'list-table.c', 'sql.c')
