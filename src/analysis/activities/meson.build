sources += files('activities.c', 'pair-input.c', 'query.c', 'slice-context.c', 'table.c')
