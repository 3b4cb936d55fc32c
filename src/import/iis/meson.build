sources += files('freb.c', 'log-columns.c', 'log-hosts.c', 'log.c', 'machines.c')
