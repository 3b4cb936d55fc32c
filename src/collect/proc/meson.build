sources += files('proc-source.c', 'procfs.c')
