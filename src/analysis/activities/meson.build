sources += files('activities.c', 'pair-rules.c', 'query.c', 'slice-context.c')
