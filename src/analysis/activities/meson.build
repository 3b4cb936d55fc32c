sources += files('activities.c', 'pair-rules.c', 'query.c')
