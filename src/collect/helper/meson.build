sources += files('diagnostics.c', 'operations.c', 'protocol.c')
