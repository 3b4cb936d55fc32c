sources += files('database-copy.c', 'migrate.c')
