sources += files('allocations.c')
