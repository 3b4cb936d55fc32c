sources += files('activities.c', 'query.c', 'slice-context.c', 'table.c')
