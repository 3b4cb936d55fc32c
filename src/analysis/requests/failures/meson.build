sources += files('failures.c', 'status-codes.c')
